"""At which prompts the hook asks the agent to save."""

from collections import defaultdict
from statistics import mean

from quality.subject import table


def report(subject, sets):
    rows = []
    for name, data in sets.items():
        asked = defaultdict(list)
        for one in data["prompts"]:
            is_asked = "save_memory" in subject.hook("prompt", "asking", prompt=one["prompt"])
            asked["English" if one["language"] == "en" else "seven other languages", one["lesson"]].append(is_asked)
        for language in sorted({language for language, _ in asked}):
            lessons, others = asked[language, True], asked[language, False]
            rows.append([f"{name}, {language}", *(f"{mean(one):.2f} of {len(one)}" for one in (lessons, others))])
    table(["Model-labelled", "Asks at lessons", "Asks at other prompts"], *rows)
