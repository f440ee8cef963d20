// Finds the function that an order names. See `Function` in function.py.

import { realpathSync } from "node:fs";
import Module, { createRequire } from "node:module";
import { dirname } from "node:path";
import { pathToFileURL } from "node:url";

import { brief, describe, Mistake, placeIn } from "./errors.mjs";

const TYPESCRIPT = /\.([cm]?ts|[jt]sx)$/;
const WHAT_TSX_MENDS = /^ERR_(UNKNOWN_FILE_EXTENSION|UNSUPPORTED_TYPESCRIPT_SYNTAX)$/;
const NOT_FOUND = /MODULE_NOT_FOUND$|^ERR_UNSUPPORTED_DIR_IMPORT$/;
const INSTALL_TSX = "Run `npm install --save-dev tsx`.";

const functions = new Map();
let hasTsx = false;

export function load(key) {
  if (!functions.has(key)) functions.set(key, find(JSON.parse(key)));
  return functions.get(key);
}

async function find({ file, name, body, parameters, line, adapter, setup }) {
  let value = body === null ? pick(await importFile(file), name) : compile(file, line, parameters, body);
  if (adapter) value = await (await import(pathToFileURL(adapter))).default(value, setup);
  if (typeof value === "function") return value;
  throw new Mistake(`has no function as its ${name ? `\`${name}\`` : "default export"}.`);
}

/** As a CommonJS module at `file`, which gives it `require`, `import()` and its own line numbers. */
function compile(file, line, parameters, body) {
  const module = Object.assign(new Module(file), { filename: file, paths: Module._nodeModulePaths(dirname(file)) });
  module._compile(`${"\n".repeat(line - 1)}module.exports = async function (${parameters}) {${body}\n}`, file);
  return module.exports;
}

async function importFile(file) {
  hasTsx ||= registerTsx(file);
  const url = pathToFileURL(file).href;
  try {
    return await import(url);
  } catch (error) {
    throw await explained(error, file, url);
  }
}

/** The project's own. Unlike Node's stripping of types, it knows enums, paths and imports without a suffix. */
function registerTsx(file) {
  const require = createRequire(realpathSync(file));
  try {
    require.resolve("tsx/package.json");
  } catch {
    return false;
  }
  require("tsx/cjs/api").register();
  require("tsx/esm/api").register();
  return true;
}

async function explained(error, file, url) {
  const { failure, ...place } = describe(error);
  const mistake = (message, where) => Object.assign(new Mistake(message), { place: where });
  if (error?.code === "ERR_UNKNOWN_FILE_EXTENSION" && !hasTsx) {
    return new Mistake(`needs tsx, since Node ${process.versions.node} cannot read it. ${INSTALL_TSX}`);
  }
  if (!hasTsx && TYPESCRIPT.test(file) && WHAT_TSX_MENDS.test(error?.code)) {
    return mistake(`needs tsx: ${brief(error.message)}. ${INSTALL_TSX}`, place);
  }
  if (NOT_FOUND.test(error?.code)) {
    const remedy = hasTsx || !TYPESCRIPT.test(file) ? "" : ` If it leaves out a suffix or uses tsconfig's paths: ${INSTALL_TSX}`;
    return mistake(`cannot be loaded: ${error.message.split("\n")[0]}.${remedy}`, place);
  }
  if (error instanceof SyntaxError && !place.file) return mistake(failure, await placeOfSyntaxError(url));
  return error;
}

/** For an ES module, Node tells the place only as it ends. None of the code runs before that. */
async function placeOfSyntaxError(url) {
  const { spawnSync } = await import("node:child_process");
  const flags = ["--input-type=module", "--eval", `import ${JSON.stringify(url)}`];
  return placeIn(spawnSync(process.execPath, flags, { encoding: "utf8", timeout: 10_000 }).stderr ?? "");
}

/** A CommonJS module's exports are its `default`, and a compiled ES module's default lies one deeper. */
function pick(exports, name) {
  const inner = exports.default;
  if (!name || name === "default") {
    if (inner === undefined) throw new Mistake(`has no default export. ${namesOf(exports)}`);
    return inner?.default ?? inner;
  }
  const path = name.split(".");
  let [owner, value] = [undefined, path[0] in exports ? exports : inner];
  for (const part of path) [owner, value] = [value, value?.[part]];
  if (value === undefined) throw new Mistake(`does not export \`${name}\`. ${namesOf(exports)}`);
  return typeof value === "function" ? value.bind(owner) : value;
}

function namesOf(exports) {
  const all = { ...(typeof exports.default === "object" && exports.default), ...exports };
  const names = Object.keys(all).filter((name) => typeof all[name] === "function");
  return names.length ? `Its functions are ${names.join(", ")}.` : "It exports no function.";
}
