// Facts, each of which says when an agent gets it, and can be put right where it stands.

import { act } from "./acting.js";
import { eraseText } from "./erasing.js";
import { Field, Form, button, byline, entityLink, h, useRefocus } from "./parts.js";
import { prose } from "./prose.js";
import { onPurge, useKept } from "./state.js";

const TIERS = { working: "pinned" };
const FATES = { added: "Given at this moment", briefed: "Already had, from the briefing", missed: "Not given at this moment" };

// The open form of each list, so that leaving the view loses nothing typed: { form, id, fact, index, typed }.
const forms = new Map();
onPurge(() => forms.forEach((editing) => editing && Object.assign(editing, { fact: null, isBeforePurge: true })));

// `name` tells this list from others. A list of one entity's facts has its `entityId`, and can be added to.
export function FactList({ name, facts, entityId, isPast, children }) {
  const [editing, setEditing] = useKept(forms, name, null);
  const [list, refocus] = useRefocus();
  const focusRow = (index) => refocus(() => list.current.querySelectorAll(".fact")[index]?.querySelector(".about button") ?? list.current.querySelector(".add-fact"));

  function form(fact) {
    const close = () => (setEditing(null), focusRow(editing.index));
    const props = { key: editing.form, close, onInput: (typed) => (editing.typed = typed) };
    const save = (action) => (values) => act(action, { ...values, ...(fact ? { id: fact.id, scope: fact.scope } : { entityId }) });
    function field(key, value, rest) {
      const first = ((editing.first ??= {})[key] ??= value ?? "");
      const isErased = editing.isBeforePurge && first !== (value ?? ""); // then what was typed has the old text in it
      if (isErased) (editing.first[key] = value ?? ""), delete editing.typed?.[key];
      return h(Field, { name: key, value: editing.typed?.[key] ?? value, ...rest });
    }

    const text = (label, value) => field("text", value, { tag: "textarea", label, required: true, rows: 2 });
    if (editing.form === "add") return h(Form, { ...props, verb: "Add", save: save("remember") }, text("A new fact"));
    const fields = {
      correct: () => text("The correct fact", fact.written),
      expire: () => field("until", fact.until?.slice(0, 10), { label: "The last day on which it holds. Leave it empty for no end.", type: "date", max: "9999-12-31" }),
      cue: () => [
        field("when", fact.when, { label: "When it matters: tasks, commands and errors, parted by commas", placeholder: "adding a migration, make deploy" }),
        field("files", fact.files?.join("\n"), { tag: "textarea.lines", label: "Files that bring it up: paths, folders or globs, one a line", placeholder: "db/migrations/**", rows: 2 }),
      ],
    };
    return h(Form, { ...props, save: save(editing.form) }, fields[editing.form]());
  }

  function tools(fact, index) {
    const { id, scope, tier, isGone, isPassage } = fact;
    const judge = (verdict, label) => button(".quiet", label, () => (focusRow(index), act("judge", { id, scope, verdict })));
    const open = (form, label) => button(".quiet", label, () => setEditing({ form, id, fact, index }));
    const erase = button(".quiet.erase", "Erase", () => eraseText(fact));
    if (isPast || isGone) return erase;
    if (isPassage) return [open("cue", "When"), erase];
    if (tier === "retracted") return [judge("confirm", "Bring back"), erase];
    const standing = { tentative: judge("confirm", "Confirm"), confirmed: judge("working", "Pin"), working: judge("confirm", "Unpin") };
    return [open("correct", "Correct"), standing[tier], open("cue", "When"), open("expire", "Expire"), judge("retract", "Retract"), erase];
  }

  function row(fact, index, hasGoneMeanwhile) {
    const isEdited = editing?.id === fact.id;
    return h(
      `.fact.${fact.tier ?? "gone"}`,
      { key: `${fact.scope} ${fact.id}` },
      fact.fate && h(`p.fate.${fact.fate}`, FATES[fact.fate]),
      h("p.text", fact.text ? prose(fact.text) : fact.written),
      hasGoneMeanwhile ? h("p.warning", "Someone has changed or removed this fact meanwhile.") : reach(fact),
      h(".about", about(fact, !entityId), !isEdited && h(".tools", tools(fact, index))),
      isEdited && form(fact),
    );
  }

  const rows = facts.map((fact, index) => row(fact, index));
  if (editing?.fact && !facts.some(({ id }) => id === editing.id)) rows.splice(editing.index, 0, row(editing.fact, editing.index, true));
  const adding = editing?.form === "add" ? h(".card.adding", form()) : entityId && !isPast && button(".quiet.add-fact", "Add a fact", () => setEditing({ form: "add" }));
  return h("", { ref: list }, rows.length > 0 && h(".card.rows", rows, children), adding);
}

function reach({ id, scope, given, withheld, remedy, stale, retracts = [], isGone }) {
  return [
    isGone && h("p.warning", "It has been corrected or removed since."),
    withheld && h("p.warning.withheld", withheld, remedy && button(".link", remedy.label, () => act(remedy.action, { ...remedy.params, id, scope }))),
    stale && h("p.warning", `Stale: ${stale}`),
    retracts.map((old) => h("p.warning", `Confirming it retracts: ${old}`)),
    given && h("p.muted.reach", given),
  ];
}

function about({ tier, until, when, files = [], blame, source, entity, scope, isPassage }, namesEntity) {
  const chips = [until && `until ${until}`, when && `when: ${when}`, ...files.map((pattern) => `for ${pattern}`)];
  return h(
    "p.muted",
    tier && h(`span.chip.${tier}`, isPassage ? "from a note" : (TIERS[tier] ?? tier)),
    chips.map((text) => text && h("span.chip", text)),
    namesEntity && entity && [entityLink(entity, { scope }), ` · ${scope}`],
    byline(blame),
    blame?.reason && ` · ${blame.reason}`,
    source && ` · from ${source}`,
  );
}
