// Builds the project into build/pack.wasm. Run it in the project's folder: node sdk/build.mjs MAIN_MODULE

import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { componentize } from "@bytecodealliance/componentize-js";
import blankTypes from "ts-blank-space";

const project = process.cwd();

/**
 * The modules in a folder of the project, and below it.
 * @param {string} folder
 * @returns {string[]}
 */
function modules(folder) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return /^(\..*|build|node_modules)$/.test(path) ? [] : modules(path);
    return /(?<!\.d)\.m?[jt]s$/.test(entry.name) ? [path] : [];
  });
}

/**
 * Copies a module with spaces in place of its types, so that a stack names the file and line that the author wrote.
 * @param {string} path
 * @param {string} folder
 * @returns {void}
 */
function stage(path, folder) {
  const source = readFileSync(path, "utf8");
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), path.endsWith("ts") ? blankTypes(source) : source);
}

// componentize-js splits paths at spaces, which the project's own may have.
const staging = mkdtempSync(join(tmpdir(), "pack-"));
try {
  for (const path of modules(".")) stage(path, staging);
  writeFileSync(join(staging, "_main.js"), `export { fixtures } from "./${process.argv[2]}";\n`);
  process.chdir(staging);
  const { component } = await componentize({
    sourcePath: join(process.cwd(), "_main.js"),
    witPath: join(project, "wit"),
    worldName: "fixture-pack",
    disableFeatures: ["http", "fetch-event"],
  });
  mkdirSync(join(project, "build"), { recursive: true });
  writeFileSync(join(project, "build", "pack.wasm"), component);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
} finally {
  process.chdir(project);
  rmSync(staging, { recursive: true, force: true });
}
