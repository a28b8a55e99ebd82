"""What the words that label a spreadsheet's row say about it."""

import re
import unicodedata

_NAMES = {
    "sum": """total totals subtotal subtotals sum sums overall all altogether combined summe gesamt
        insgesamt gesamtsumme zwischensumme teilsumme endsumme gesamtergebnis ergebnis zusammen
        somme totaux ensemble totale totali subtotale somma suma totales soma totais totaal
        subtotaal eindtotaal som summa totalt delsumma ialt sammen samtals yhteensä kokku kopā viso
        razem ogółem łącznie celkem součet mezisoučet spolu celkom súčet összesen összeg ukupno
        zbroj skupaj vsota toplam jumlah jumla kabuuan tổng итого итог всего сумма разом всього
        усього сума общо укупно σύνολο άθροισμα المجموع مجموع الإجمالي إجمالي جمع סהכ סכום कुल योग
        মোট รวม 合计 合計 总计 總計 小计 小計 総計 总和 總和 共计 总数 計 합계 총계 소계 총합 σ ∑""",
    "mean": """mean means average averages avg ave xbar mittel mittelwert durchschnitt schnitt
        moyenne moy media promedio gemiddelde gemiddeld medel medelvärde genomsnitt gennemsnit
        gjennomsnitt snitt keskiarvo keskmine średnia průměr priemer átlag medie prosjek povprečje
        ortalama rerata rata среднее средняя середнє средно μέσος المتوسط متوسط میانگین ממוצע औसत
        เฉลี่ย 平均 均值 평균 ø ⌀ x̄""",
    "spread": """sd std stdev stddev deviation var variance se sem stderr standardabweichung stabw
        varianz écart desviación desvio varianza variância deviazione standaardafwijking odchylenie
        отклонение дисперсия 标准差 標準差 標準偏差 方差 분산 표준편차""",
    "median": "median médiane mediana mediaan медиана 中位数 中央値 중앙값",
    "extreme": "min max minimum maximum mínimo máximo minimo massimo минимум максимум 最小 最大 최소 최대",
    "count": "n count number anzahl nombre aantal количество",
}
_CALENDAR = """monday tuesday wednesday thursday friday saturday sunday january february march april
    may june july august september october november december montag dienstag mittwoch donnerstag
    freitag samstag sonntag lundi mardi mercredi jeudi vendredi samedi dimanche lunes martes
    miércoles jueves viernes sábado domingo weds spring summer autumn winter"""
_SEPARATORS = bytes(ord(chr(byte).lower()) if chr(byte).isalpha() else 32 for byte in range(128)) + bytes(
    range(128, 256)
)


def words(text: str) -> list[bytes]:
    """Without case, accents, digits or punctuation. They are bytes so that a long text is cut at the speed of C."""
    if not text.isascii():
        text = re.sub('[\u0300-\u0303\u0305-\u036f"\u05f4]', "", unicodedata.normalize("NFKD", text.casefold()))
    return text.encode(errors="replace").translate(_SEPARATORS).split()


def distinct_words(text: str) -> str:
    """A short text in which `words` finds the same."""
    return b" ".join(set(text.encode(errors="replace").translate(_SEPARATORS).split())).decode()


_STATISTICS = {word: statistic for statistic, names in _NAMES.items() for word in words(names)}
# Scripts from Thai on have no spaces between words.
_UNSPACED = re.compile(b"|".join(word for word in _STATISTICS if word.decode()[0] >= "\u0e00"))
_DATES = {word[:length] for word in words(_CALENDAR) for length in range(3, 11)}


def named_statistics(text: str) -> set[str]:
    """Those of `sum`, `mean`, `spread`, `median`, `extreme` and `count` that a word of the text may stand for."""
    found = words(text)
    inside = [] if text.isascii() else _UNSPACED.findall(b" ".join(found))
    return {_STATISTICS[word] for word in (*_STATISTICS.keys() & found, *inside)}


def is_plainly_summary(label: str) -> bool:
    """Whether the whole label is a word for a total or a mean that is hardly ever a name too."""
    if re.fullmatch(r"(?i)(grand |sub-?)?(totals?|sum|mean|average)\W*", label):
        return True
    found = words(label)
    return len(found) == 1 and len(found[0]) > 4 and _STATISTICS.get(found[0]) == "sum" and label.rstrip(":").isalpha()


def is_day_or_month(label: str) -> bool:
    return bool(found := words(label)) and _DATES.issuperset(found)
