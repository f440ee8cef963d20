module.exports = (name) => ({ output: `a good ${name}` });
