// An adapter for a module of tests, which exports them or a function that makes them.
export default (exported) => (typeof exported === "function" ? exported : () => exported);
