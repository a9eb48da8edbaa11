// The schema's own descriptions, one type at a time.

import { graphql } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { button } from "../parts/controls.js";
import { withCommands } from "../parts/states.js";

const SCHEMA = `{
  __schema {
    queryType { name }
    mutationType { name }
    types {
      name description
      fields { name description type { ...Type } args { ...Value } }
      inputFields { ...Value }
      enumValues { name description }
    }
  }
}
fragment Value on __InputValue { name description defaultValue type { ...Type } }
fragment Type on __Type { kind name ofType { kind name ofType { kind name ofType { kind name } } } }`;

export async function schemaBrowser(signal) {
  const { queryType, mutationType, types } = (await graphql(SCHEMA, {}, signal)).__schema;
  const roots = [queryType, mutationType].filter(Boolean).map(({ name }) => name);
  const element = h("section.schema", { "aria-label": "Schema" });
  const typeButton = (name) => button(name, () => show(name), "type");
  const described = ({ description }) => description && h("p.muted", withCommands(description));

  function typeOf({ kind, name, ofType }) {
    return kind === "NON_NULL"
      ? [typeOf(ofType), "!"]
      : kind === "LIST"
        ? ["[", typeOf(ofType), "]"]
        : typeButton(name);
  }

  function signature({ name, type, defaultValue }) {
    return h(
      "code",
      name,
      type && [": ", typeOf(type)],
      defaultValue && defaultValue !== "null" && ` = ${defaultValue}`,
    );
  }

  function entry(member) {
    const argumentsOf =
      member.args?.length > 0 && h("details", h("summary", "Arguments"), h("ul", member.args.map(entry)));
    return h("li", signature(member), described(member), argumentsOf);
  }

  function show(name) {
    const type = types.find((candidate) => candidate.name === name);
    const members = type.fields ?? type.inputFields ?? type.enumValues ?? [];
    const back = roots.filter((root) => root !== name).map(typeButton);
    fill(element, h("header", h("h3", `Schema: ${name}`), back), described(type), h("ul", members.map(entry)));
  }

  show(roots[0]);
  return element;
}
