// An adapter for a promptfoo provider, which is a class with `callApi`.
const quiet = () => {};
const logger = { debug: quiet, info: console.error, warn: console.error, error: console.error };

export default (Provider, options) => {
  const provider = new Provider(options);
  return (prompt, context) => provider.callApi(prompt, { ...context, logger }, {});
};
