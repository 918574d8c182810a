// Shortens the names of functions, so that the function's own name is the last part to go.

const longestParsed = 20_000;
const operatorName = /^operator ?(\(\)|\[\]|<=>|<<=?|>>=?|->\*?|[-+*/%^&|~!=<>,]+|[\w :*&]+)/;
// These mean nothing without what is before them: parse.cold, main.serve.func1, Cart..ctor, run::{closure#0}
const mereSuffix = /^(\d+$|cold$|isra$|part$|constprop$|llvm$|func\d+$|c?ctor$|\{|<c?l?init>|h[0-9a-f]{16}$)/;

export const cutTo = (text, letters) => (text.length > letters ? `${text.slice(0, letters - 1)}\u2026` : text);

// Each part has where it starts, and its text with all that is in brackets left out.
function partsOf(name) {
  const parts = [{ start: 0, separator: "", text: "" }];
  for (let at = 0, depth = 0; at < name.length; ) {
    const part = parts.at(-1);
    const operator = depth === 0 && part.text === "" && name.slice(at, at + 80).match(operatorName)?.[0];
    const isOperator = operator && !/^operator\w/.test(operator);
    const separator = depth > 0 ? "" : name.startsWith("::", at) ? "::" : name[at] === "." ? "." : "";
    if (isOperator) {
      part.text = operator;
      at += operator.length;
    } else if (separator) {
      parts.push({ start: at + separator.length, separator, text: "" });
      at += separator.length;
    } else if ("<([{".includes(name[at])) {
      if (depth++ === 0) part.opened = at;
      at++;
    } else if (depth > 0) {
      const closes = ">)]}".includes(name[at]) && name[at - 1] !== "-";
      if (closes && --depth === 0) {
        const isShort = at - part.opened < (part.text === "" ? 26 : 10);
        part.text += isShort ? name.slice(part.opened, at + 1) : `${name[part.opened]}\u2026${name[at]}`;
      }
      if (++at === name.length && depth > 0) return null;
    } else {
      part.text += name[at++];
    }
  }
  return parts;
}

const joinParts = (parts) => parts.map(({ separator, text }, at) => (at > 0 ? separator : "") + text).join("");

const plainShape = (name) => ({ forms: [name], own: name, scope: "" });

function shapeOfPath(path) {
  const own = path.split(/[/\\]/).at(-1) || path;
  const scope = path.slice(0, -own.length - 1);
  return { forms: [path, own], own, scope, shortScope: scope };
}

// As in "parse (/src/shop.c:12)". Both the name and the path may have brackets of their own.
function shapeOfLine(name) {
  if (!/:\d+\)$/.test(name.slice(-16))) return null;
  let opened = name.length - 1;
  for (let depth = 1; depth > 0 && --opened > 0; )
    depth += name[opened] === ")" ? 1 : name[opened] === "(" ? -1 : 0;
  if (name[opened - 1] !== " ") return null;
  const shape = shapeOfFunction(name.slice(0, opened - 1));
  const place = ` (${shapeOfPath(name.slice(opened + 1, -1)).own})`;
  return { ...shape, forms: shape.forms.map((form) => form + place), own: shape.own + place };
}

// `forms` are ever shorter, and end with `own`. `scope` is all that comes before `own`, in full. `key` is that of --by.
export function shapeOf(name, key = "function") {
  if (key === "file" && !name.startsWith("[")) return shapeOfPath(name);
  if (!["function", "line", "class"].includes(key)) return plainShape(name);
  return shapeOfLine(name) ?? shapeOfFunction(name);
}

function shapeOfFunction(name) {
  const isPlace = name.startsWith("[") || name.includes("+0x") || name.includes("@");
  const parts = isPlace || name.length > longestParsed ? null : partsOf(name);
  // As in "<module> shop.py", where the dot is a file's.
  const isPhrase = parts?.some(({ text }, at) => parts[at + 1]?.separator === "." && text.includes(" "));
  if (!parts || isPhrase) return plainShape(name);
  let own = parts.length - 1;
  while (own > 0 && (mereSuffix.test(parts[own].text) || parts[own].text === "" || parts[own - 1].text === ""))
    own--;
  const forms = [0, Math.max(own - 1, 0), own].map((first) => joinParts(parts.slice(first)));
  const scope = name.slice(0, parts[own].start - parts[own].separator.length);
  return { forms, own: forms[2], scope, shortScope: joinParts(parts.slice(0, own)) };
}

// The longest form that fits. A name that is short enough to take in at a glance stays whole.
export function fitName(name, shape, letters) {
  if (name.length <= Math.min(letters, 48)) return name;
  return shape.forms.find((form) => form.length <= letters) ?? cutTo(shape.own, letters);
}
