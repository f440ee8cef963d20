// An adapter for assertions, in whose context promptfoo's provider has `id` as a method.
export default (assertion) => (output, context) => {
  const { id } = context.provider;
  context.provider.id = () => id;
  return assertion(output, context);
};
