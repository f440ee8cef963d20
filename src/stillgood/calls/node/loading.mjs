// Finds the function that an order names. See `Function` in function.py.

import { existsSync, realpathSync } from "node:fs";
import Module, { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";

import { brief, describe, Mistake, placeIn } from "./errors.mjs";

const TYPESCRIPT = /\.([cm]?ts|[jt]sx)$/;
const NOT_FOUND = /MODULE_NOT_FOUND$|^ERR_UNSUPPORTED_DIR_IMPORT$/;
const INSTALL_TSX = "Run `npm install --save-dev tsx`.";

const functions = new Map();
let tsx;

export function load(key) {
  if (!functions.has(key)) functions.set(key, find(JSON.parse(key)));
  return functions.get(key);
}

async function find({ file, name, body, parameters, line, adapter, setup }) {
  const [value, owner] =
    body === null ? pick(await importFile(file), name) : [compile(file, line, parameters, body)];
  const isFunction = typeof value === "function";
  let work = isFunction && owner ? value.bind(owner) : value;
  if (adapter) work = await (await import(pathToFileURL(adapter))).default(work, setup);
  if (typeof work === "function") return { work, source: isFunction ? String(value).slice(0, 2000) : "" };
  throw new Mistake(`has no function as its ${name ? `\`${name}\`` : "default export"}.`);
}

/** As a CommonJS module at `file`, which gives it `require`, `import()` and its own line numbers. */
function compile(file, line, parameters, body) {
  const paths = Module._nodeModulePaths(dirname(file));
  const module = Object.assign(new Module(file), { filename: file, paths });
  module._compile(`${"\n".repeat(line - 1)}module.exports = async function (${parameters}) {${body}\n}`, file);
  return module.exports;
}

async function importFile(file) {
  await (tsx ??= registerTsx(file));
  const url = pathToFileURL(file).href;
  try {
    return await import(url);
  } catch (error) {
    throw await explained(error, file, url);
  }
}

/** The project's own. Unlike Node's stripping of types, it knows enums, paths and imports without a suffix. */
function registerTsx(file) {
  let loader;
  try {
    loader = createRequire(realpathSync(file)).resolve("tsx");
  } catch {
    return undefined;
  }
  const tsconfig = nearest("tsconfig.json", dirname(file));
  if (tsconfig) process.env.TSX_TSCONFIG_PATH ??= tsconfig;
  return import(pathToFileURL(loader));
}

function nearest(name, folder) {
  if (existsSync(join(folder, name))) return join(folder, name);
  return dirname(folder) === folder ? undefined : nearest(name, dirname(folder));
}

async function explained(error, file, url) {
  const { failure, ...place } = describe(error);
  const mistake = (message, where) => Object.assign(new Mistake(message), { place: where });
  if (error?.code === "ERR_UNKNOWN_FILE_EXTENSION" && !tsx) {
    return new Mistake(`needs tsx, since Node ${process.versions.node} cannot read it. ${INSTALL_TSX}`);
  }
  if (!tsx && error?.code === "ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX") {
    return mistake(`needs tsx: ${brief(error.message)}. ${INSTALL_TSX}`, place);
  }
  if (NOT_FOUND.test(error?.code)) {
    const mayNeedTsx = !tsx && TYPESCRIPT.test(file);
    const remedy = mayNeedTsx ? ` A path alias, or an import with no suffix, needs tsx. ${INSTALL_TSX}` : "";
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

/**
 * An export, and the object that it is a property of.
 * A CommonJS module's exports are its `default`, and a compiled ES module's default lies one deeper.
 */
function pick(exports, name) {
  const inner = exports.default;
  if (!name || name === "default") {
    if (inner === undefined) throw new Mistake(`has no default export. ${namesOf(exports)}`);
    return [inner?.default ?? inner];
  }
  const path = name.split(".");
  let [owner, value] = [undefined, path[0] in exports ? exports : inner];
  for (const part of path) [owner, value] = [value, value?.[part]];
  if (value === undefined) throw new Mistake(`does not export \`${name}\`. ${namesOf(exports)}`);
  return [value, owner];
}

function namesOf(exports) {
  const all = { ...(typeof exports.default === "object" && exports.default), ...exports };
  const names = Object.keys(all).filter((name) => typeof all[name] === "function");
  return names.length ? `Its functions are ${names.join(", ")}.` : "It exports no function.";
}
