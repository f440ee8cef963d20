export default class {
  constructor(options) {
    this.options = options;
  }
  id() {
    return this.options.id;
  }
  async callApi(prompt, context) {
    return { output: { text: prompt.split("SAY:")[1] + this.options.config.mark + context.vars.extra } };
  }
}
