export const isUpper = async (output) => output === output.toUpperCase();
export const upper = (output) => output.toUpperCase();
export const prompt = ({ vars, provider }) => [{ role: "user", content: `${typeof provider.id} SAY:${vars.say}` }];
