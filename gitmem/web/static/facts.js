// An entity's facts, each of which can be put right where it stands.

import { act } from "./acting.js";
import { Field, Form, button, byline, count, h, section } from "./parts.js";
import { go, useOfVisit } from "./place.js";
import { prose } from "./prose.js";

const TIERS = { working: "pinned" };

export function Facts({ found: { name, facts, factCount, at }, more }) {
  const [editing, setEditing] = useOfVisit("editing", null); // { form, fact, index }
  const close = () => setEditing(null);

  async function correct({ text }) {
    const { entity } = await act("correct", { id: editing.fact.id, text });
    if (entity !== name) go("entity", { name: entity }); // a fact that stands on its own is named by its words
  }

  const forms = {
    add: () => h(Form, { close, verb: "Add", save: ({ text }) => act("remember", { name, text, existing: true }) }, textField("A new fact")),
    correct: ({ written }) => h(Form, { close, save: correct }, textField("The correct fact", written)),
    expire: ({ id, until }) =>
      h(Form, { close, save: ({ until }) => act("expire", { id, until }) }, h(Field, { label: "The last day on which it holds. Leave it empty for no end.", name: "until", type: "date", max: "9999-12-31", value: until.slice(0, 10) })),
  };

  function row(fact, index, isGone) {
    const { id, text, tier, source, until, stale, retracts, blame } = fact;
    const judge = (verdict, label) => button(".quiet", label, () => act("judge", { id, verdict }));
    const open = (form, label) => button(".quiet", label, () => setEditing({ form, fact, index }));
    const standing = { tentative: judge("confirm", "Confirm"), confirmed: judge("working", "Pin"), working: judge("confirm", "Unpin") };
    const tools = tier === "retracted" ? judge("confirm", "Bring back") : [open("correct", "Correct"), standing[tier], open("expire", "Expire"), judge("retract", "Retract")];
    const isEdited = editing?.fact?.id === id;
    return h(
      `.fact.${tier}`,
      { key: id },
      h("p.text", prose(text)),
      (isGone || stale) && h("p.warning", isGone ? "Someone has changed or removed this fact meanwhile." : `Stale: ${stale}`),
      retracts.map((old) => h("p.warning", `Confirming it retracts: ${old}`)),
      h(
        ".about",
        h("p.muted", h(`span.chip.${tier}`, TIERS[tier] ?? tier), until && h("span.chip", `until ${until}`), byline(blame), blame?.reason && ` · ${blame.reason}`, source && ` · from ${source}`),
        !at && !isEdited && h(".tools", tools),
      ),
      isEdited && h("", { key: editing.form }, forms[editing.form](editing.fact)),
    );
  }

  const rows = facts.map((fact, index) => row(fact, index));
  if (editing?.fact && !facts.some(({ id }) => id === editing.fact.id)) rows.splice(editing.index, 0, row(editing.fact, editing.index, true));
  const left = factCount - facts.length;
  const adding = editing?.form === "add" ? h(".card.adding", forms.add()) : !at && button(".quiet.add-fact", "Add a fact", () => setEditing({ form: "add" }));
  return section("Facts", factCount, rows.length > 0 && h(".card.rows", rows, left > 0 && button(".quiet", `Show more of the ${count(left, "other")}`, more, { key: "more" })), adding);
}

export const textField = (label, value) => h(Field, { tag: "textarea", label, name: "text", value, required: true, rows: 2 });
