console.log(" " + process.argv[2].split("SAY:")[1], JSON.parse(process.argv[4]).vars.extra);
