// Pages are built from elements and text nodes, never from markup, so that a name stays text.

const byId = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function coloured(className, colour) {
  const mark = element("span", { className });
  mark.style.background = colour;
  return mark;
}

const inWords = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
const number = (value, decimals = 0) =>
  value.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
