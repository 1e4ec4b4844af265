// Calls to the page's own backend. Each gives a result, or throws a Refusal.

export class Refusal extends Error {
  constructor({ reason, message, ...details }) {
    super(message);
    this.reason = reason;
    this.details = details;
  }
}

const unreachable = () => new Refusal({ reason: "PAGE_STOPPED" });

export async function post(name, form, signal) {
  let reply;
  try {
    reply = await (await fetch(`/api/${name}`, { method: "POST", body: JSON.stringify(form), signal })).json();
  } catch {
    signal.throwIfAborted();
    throw unreachable();
  }
  if (reply.error) throw new Refusal(reply.error);
  return reply.result;
}

/** Opens a WebSocket. `send` takes audio at once, and any text to say that there is no more. */
export function converse(name, form, onEvent, signal) {
  const socket = new WebSocket(`ws://${location.host}/api/${name}`);
  const waiting = [JSON.stringify(form)];
  socket.onopen = () => waiting.splice(0).forEach((data) => socket.send(data));

  function send(data) {
    if (socket.readyState === WebSocket.CONNECTING) waiting.push(data);
    else if (socket.readyState === WebSocket.OPEN) socket.send(data);
  }

  const result = new Promise((resolve, reject) => {
    socket.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      if (event.result) resolve(event.result);
      else if (event.error) reject(new Refusal(event.error));
      else onEvent(event);
    };
    socket.onclose = () => reject(unreachable());
    signal.addEventListener("abort", () => reject(signal.reason));
  });
  return { send, result: result.finally(() => socket.close()) };
}
