// Runs MODEL with onnxruntime-web on the JSON {observation, action_mask} of standard input.
const fs = require("fs");
const ort = require("onnxruntime-web");

async function main() {
  ort.env.wasm.numThreads = 1;
  const session = await ort.InferenceSession.create(fs.readFileSync(process.argv[2]));
  const { observation, action_mask } = JSON.parse(fs.readFileSync(0, "utf8"));
  const tensor = (type, rows) => new ort.Tensor(type, rows.flat(), [rows.length, rows[0].length]);
  const { logits, value } = await session.run({
    observation: tensor("uint8", observation),
    action_mask: tensor("int8", action_mask),
  });
  console.log(JSON.stringify([[...logits.data], [...value.data]]));
}

main();
