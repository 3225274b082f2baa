// JSON.parse rounds numbers and drops repeated keys. This parser keeps each token as it was written.

/** Anything deeper is shown as text. */
const maxDepth = 100;

/** @param {string} text @param {number} start of the opening quote */
function endOfString(text, start) {
  let end = start + 1;
  while (text[end] !== '"') end += text[end] === "\\" ? 2 : 1;
  return end + 1;
}

/** @param {string} text @returns {JSONNode | undefined} undefined if it is not JSON */
export function parse(text) {
  const filler = /[\s,:]*/y;
  const literal = /[^\s,\]}]+/y;
  let at = 0;
  /** @param {RegExp} pattern */
  const pass = (pattern) => {
    pattern.lastIndex = at;
    pattern.test(text);
    at = pattern.lastIndex;
    return text[at];
  };
  /** @param {number} depth @returns {JSONNode} */
  const value = (depth) => {
    const first = pass(filler);
    const start = at;
    if (first !== "{" && first !== "[") {
      if (first === '"') at = endOfString(text, at);
      else pass(literal);
      return { token: text.slice(start, at) };
    }
    if (depth > maxDepth) throw new RangeError("too deep");
    const members = [];
    for (at++; !"]}".includes(pass(filler)); ) members.push({ key: first === "{" ? value(depth).token : undefined, value: value(depth + 1) });
    at++;
    return { token: first, members };
  };
  try {
    JSON.parse(text); // so that the rest can take the grammar for granted
    return value(0);
  } catch {
    return undefined;
  }
}

/** The last member of that name, as most readers take it. @param {JSONNode | undefined} node @param {string} name */
export const member = (node, name) => node?.members?.findLast(({ key }) => key && JSON.parse(key) === name)?.value;

/** @param {JSONNode | undefined} node @returns {string | undefined} */
export const stringOf = (node) => (node?.token.startsWith('"') ? JSON.parse(node.token) : undefined);
