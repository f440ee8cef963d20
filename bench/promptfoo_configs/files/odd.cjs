module.exports = (output) => ({ pass: output.length % 2 === 1, score: 1, reason: "by its length" });
