export default [{ description: "from a module", vars: { say: "m" }, assert: [{ type: "equals", value: "m" }] }];
