// The parent in a message's metadata.
import { EXTENSION_URI } from "./deadline.js";
import { currentParent } from "./inherited.js";

interface Message {
  taskId?: string | undefined;
  metadata?: Record<string, unknown> | undefined;
  extensions?: unknown;
}

/**
 * Returns a copy of a message that names the current parent, for `useby proxy` to register. A
 * follow-up, or a message that names a parent already, is returned as it is.
 */
export function messageWithParent<Given extends object>(message: Given): Given {
  const { taskId, metadata }: Message = message;
  const [parent, extension] = [currentParent(), Object(metadata?.[EXTENSION_URI])];
  if (!parent || taskId || extension.parent) return message;
  return { ...message, metadata: { ...metadata, [EXTENSION_URI]: { ...extension, parent } } };
}

/** Removes the parent from a message, and the extension too if that held nothing else. It returns the parent unchecked. */
export function takeParent(message: Message): unknown {
  const { [EXTENSION_URI]: extension, ...others } = message.metadata ?? {};
  const { parent, ...rest } = Object(extension);
  if (parent === undefined) return undefined;
  const stays = Object.keys(rest).length > 0;
  message.metadata = stays ? { ...others, [EXTENSION_URI]: rest } : others;
  if (!stays && Array.isArray(message.extensions)) message.extensions = message.extensions.filter((uri) => uri !== EXTENSION_URI);
  return parent;
}
