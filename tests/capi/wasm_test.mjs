// Holds the WebAssembly build to vectors from the native one. Prints each call's name, and whether its bits agree.
// Usage: node wasm_test.mjs quantlane.wasm VECTORS.json
import { readFileSync } from "node:fs";
import { WASI } from "node:wasi";

const wasi = new WASI({ version: "preview1" });
const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]), {
    wasi_snapshot_preview1: wasi.wasiImport,
});
wasi.initialize(instance);
const api = instance.exports;

const view = (pointer, size) => Buffer.from(api.memory.buffer, pointer, size);

// An argument is a number, hexadecimal bytes to pass by pointer, or null for the output.
function agrees({ call, args, expected }) {
    const size = expected.length / 2;
    const output = api.malloc(size);
    const status = api[call](...args.map((argument) => {
        if (typeof argument !== "string") {
            return argument ?? output;
        }
        const pointer = api.malloc(argument.length / 2);
        view(pointer, argument.length / 2).write(argument, "hex");
        return pointer;
    }));
    return status === 0 && view(output, size).toString("hex") === expected;
}

for (const vector of JSON.parse(readFileSync(process.argv[3]))) {
    console.log(vector.name, agrees(vector) ? "agrees" : "DIFFERS");
}
try {
    api.quantlane_decode(999, 0, 1, 0);
} catch {
    console.log(view(api.quantlane_last_error(), 100).toString().split("\0")[0]);
}
