// A live login from Node, with nothing of Voxgate's but its protos.
//
//   npm ci
//   arecord -q -t raw -f S16_LE -r 16000 | node login.js USER
//
// It reads 16 kHz 16-bit mono samples from stdin, and exits 0 only on ACCEPT. It needs VOXGATE_API_KEY.
// For a gateway on another machine, set VOXGATE_ADDRESS and use credentials.createSsl().

import { join } from "node:path";
import { promisify } from "node:util";
import { credentials, loadPackageDefinition, Metadata, status } from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const definition = loadSync("voxgate/v1/authentication.proto", {
  includeDirs: [join(import.meta.dirname, "../../protos")],
  enums: String,
});
const { AuthenticationService } = loadPackageDefinition(definition).voxgate.v1;
const address = process.env.VOXGATE_ADDRESS ?? "127.0.0.1:50051";
const voxgate = new AuthenticationService(address, credentials.createInsecure());
const metadata = new Metadata();
metadata.set("authorization", `Bearer ${process.env.VOXGATE_API_KEY}`);

async function logIn(userId) {
  const createChallenge = promisify(voxgate.createChallenge).bind(voxgate);
  const challenge = await createChallenge({ userId }, metadata, { deadline: Date.now() + 30_000 });

  const format = { encoding: "ENCODING_PCM_S16LE", sampleRate: 16000 };
  const call = voxgate.authenticateStream(metadata);
  call.write({ config: { challengeId: challenge.id }, format });
  for await (const { listening, decision } of call) {
    if (decision) return decision;
    const turn = listening.turn ?? 0;
    console.log(challenge.rounds[turn].prompt);
    // A format starts each turn after the first.
    if (turn > 0) call.write({ format });
    else process.stdin.on("data", (audio) => call.write({ audio })).on("end", () => call.end());
  }
}

try {
  const { outcome, problem = "" } = await logIn(process.argv[2]);
  console.log(`${outcome} ${problem}`.trim());
  process.exitCode = outcome === "OUTCOME_ACCEPT" ? 0 : 1;
} catch (error) {
  // A call that never reached Voxgate has a status and no reason.
  const reason = error.metadata?.get("voxgate-reason")[0] ?? status[error.code];
  console.error(error.details ? `${reason}: ${error.details}` : error);
  process.exitCode = 2;
} finally {
  process.stdin.destroy();
  voxgate.close();
}
