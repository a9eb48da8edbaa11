// Carries what the user has typed or chosen from a view to its rebuilt copy.

const FIELDS = "textarea, select, input:not([type=radio], [type=checkbox], [type=range])";
const edited = new WeakSet();
addEventListener("input", (event) => edited.add(event.target));

function nameOf(field) {
  return `${field.tagName} ${field.getAttribute("aria-label")}`;
}

function namesakes(root, name) {
  return [...root.querySelectorAll(FIELDS)].filter((field) => nameOf(field) === name);
}

/** Gives a function that puts it back. */
export function saveTyping(root) {
  const saved = [...root.querySelectorAll(FIELDS)]
    .filter((field) => edited.has(field) || field === document.activeElement)
    .map((field) => ({
      name: nameOf(field),
      place: namesakes(root, nameOf(field)).indexOf(field),
      value: edited.has(field) ? field.value : null,
      selection: field === document.activeElement && [field.selectionStart, field.selectionEnd],
    }));
  return () => {
    for (const { name, place, value, selection } of saved) {
      const field = namesakes(root, name)[place];
      if (!field) continue;
      if (value !== null) restore(field, value);
      if (selection) field.focus({ preventScroll: true });
      if (typeof selection[0] === "number") field.setSelectionRange(...selection);
    }
  };
}

function restore(field, value) {
  const isOffered = !field.options || [...field.options].some((option) => option.value === value);
  if (field.value === value || !isOffered) return;
  field.value = value;
  for (const name of ["input", "change"]) field.dispatchEvent(new Event(name, { bubbles: true }));
}
