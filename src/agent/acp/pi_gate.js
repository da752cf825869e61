// A pi extension that holds every tool call until agent-tui has answered for it.

import { homedir } from "node:os";
import { fileURLToPath } from "node:url";

// The rules have to see the path that pi will make of it.
function expand(path) {
  const bare = path.replace(/^@/, "");
  return bare.startsWith("file://") ? fileURLToPath(bare) : bare.replace(/^~(?=\/|$)/, homedir);
}

export default function gate(pi) {
  const provider = process.env.AGENT_TUI_PI_PROVIDER;
  if (provider) pi.registerProvider(...JSON.parse(provider));

  pi.on("tool_call", async (event, context) => {
    const { toolCallId: id, toolName: tool, input } = event;
    const path = typeof input?.path === "string" ? expand(input.path) : null;
    const call = JSON.stringify({ id, tool, input, path });
    if (await context.ui.confirm("agent-tui gate", call)) return undefined;
    return { block: true, reason: "The user did not allow this." };
  });

  // pi-acp would end the turn as if nothing were wrong.
  pi.on("message_end", (event, context) => {
    const { stopReason, errorMessage } = event.message;
    if (stopReason === "error") context.ui.notify(errorMessage ?? "The model failed.", "error");
  });
}
