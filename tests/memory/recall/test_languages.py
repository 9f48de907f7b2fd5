"""Several languages in one scope, with no setting."""

from recalling import found, import_facts, shown

# Each fact, and queries with other forms of its words.
KNOWN = {
    "Борис предпочитает тёмную тему": ["темная тема"],
    "Совещание перенесли на среду": ["среда", "совещания"],
    "Склад находится в Казани": ["Казань", "где склады?"],
    "Bakım salı günü yapılıyor": ["bakim", "BAKIM"],
    "KAPI açık kalmalı": ["kapı", "acik"],
    "Yedekler şirket deposunda duruyor": ["depo", "yedek"],
    "Hợp đồng đã được ký": ["hop dong"],
    "Herr Köhler ist für die Schlüssel zuständig": ["Koehler", "kohler"],
    "Die Rechnungsprüfung ist immer montags": ["Prüfung"],
    "Die Straße ist gesperrt": ["strasse"],
    "Las facturas se pagan los lunes": ["factura", "¿Cuándo hay que pagar?"],
    "Les sauvegardes sont chiffrées sur le disque": ["sauvegarde chiffrée", "chiffrer"],
    "التقرير جاهز يوم الأحد": ["تقرير", "الاحد"],
    "המחסן נמצא בחיפה": ["חיפה", "מחסן"],
    "The printers were replaced": ["replacing a printer"],
}
UNRELATED = [
    "¿Dónde están las llaves de los coches?",
    "Wie ist die Uhrzeit?",
    "что на пляже?",
    "Quelles sont les nouvelles sur le match ?",
    "ما هو الطقس في المدينة؟",
]


def test_another_form_of_a_word_finds_its_fact(scope):
    import_facts(*KNOWN)
    wanted = {query: [fact] for fact, queries in KNOWN.items() for query in queries}

    assert {query: found(scope, query) for query in wanted} == wanted


def test_function_words_match_nothing_in_any_language(scope):
    import_facts(*KNOWN)

    assert [query for query in UNRELATED if found(scope, query) or shown(scope, query)] == []
