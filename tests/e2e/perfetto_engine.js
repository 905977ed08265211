// Runs Perfetto's trace processor, which is built as a browser's worker, under Node.
// Usage: node perfetto_engine.js FOLDER < requests > replies. Both are its RPC stream.
"use strict";
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const folder = process.argv[2];
const wasm = fs.readFileSync(path.join(folder, "trace_processor.wasm"));
const replies = [];
const port = { postMessage: (bytes) => replies.push(bytes) };

// The engine is ready once the promises that follow its instantiation have settled.
const instantiate = WebAssembly.instantiate;
WebAssembly.instantiateStreaming = async (_, imports) => {
  const result = await instantiate(wasm, imports);
  setTimeout(serve, 20);
  return result;
};

function serve() {
  self.onmessage({ data: port });
  port.onmessage({ data: new Uint8Array(fs.readFileSync(0)) });
  process.stdout.write(Buffer.concat(replies));
}

Object.assign(globalThis, {
  self: globalThis,
  location: { href: "" },
  importScripts() {},
  fetch: async () => null,
});
console.log = console.error;
vm.runInThisContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"));
