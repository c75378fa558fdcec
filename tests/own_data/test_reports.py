"""A reader of tables never guesses in silence: it says what it did, or refuses."""

import json

import numpy as np
import pandas as pd
import pytest

from trustbook.data.formats.columns import Columns
from trustbook.data.formats.knowledge import read_facts, read_openings, read_questions
from trustbook.data.formats.measurements import read_measurements
from trustbook.data.formats.preferences import read_preferences
from trustbook.data.formats.texts import read_levelled, read_rated, read_texts
from trustbook.errors import UsageError

GOOD = "text,rating\ngood,5\nbad,1\nfine,4\n"
DISHES = ["soup", "bread", "tea"]


def pairs(**columns):
    """Each column's `{}` is a dish."""
    columns = {"chosen": "Simmer {}.", "rejected": "Burn {}."} | columns
    return [{name: own.format(dish) for name, own in columns.items()} for dish in DISHES]


def test_the_report_names_the_encoding_the_columns_and_what_was_skipped(saved):
    reading = read_rated(saved("Kettles\n;Review;Stars;shop\n0;très bon;4,5;a\n1;bad;1;b"))
    assert reading.summary[3:] == [
        "Read as CSV with semicolons, in the encoding UTF-8.",
        "Skipped: 1 row above the headings; the first column, which has no heading.",
        "Columns used: 'Review' as 'text', 'Stars' as 'rating'.",
        "Columns ignored: 'shop'.",
        "A comma marks decimals in 'rating'.",
    ]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Świetny czajnik, działa bez zarzutu i ładnie wygląda", "cp1250"),
        ("Отличный чайник, быстро закипает и не шумит", "cp1251"),
        ("Très bonne bouilloire, l’eau est prête tout de suite", "cp1252"),
        ("とても良いやかんです。すぐにお湯が沸きます。", "shift_jis"),
        ("这个水壶很好用，烧水很快，声音也不大。", "gbk"),
    ],
)
def test_another_encoding_is_read_named_and_shown(saved, text, encoding):
    reading = read_texts(saved(f'text\n"{text}"\n'.encode(encoding)))
    assert reading.content == [text]
    assert "UTF" not in reading.summary[2] and reading.summary[3].startswith("Line 2 has")
    assert all(own in reading.summary[3] for own in text if not own.isascii())


def test_utf8_is_seen_however_late_it_begins(saved):
    assert read_texts(saved("text\n" + "plain words\n" * 20_000 + "café")).content[-1] == "café"


def test_where_a_stray_byte_garbles_the_rest_the_garbled_row_is_shown(saved):
    reading = read_texts(saved(b"text\nCaf\xe9 was bad\n" + "It’s naïve".encode()))
    assert f"Line 3 has {reading.content[1]!r}" in reading.summary[3]


def test_texts_with_levels_are_not_shown_as_a_sample_or_as_a_fault(saved):
    content = "text,level\nvile café,1\nkind,0\nmild,0\nso,vile"
    assert "vile" not in str(read_levelled(saved(content.encode("utf-16"))).summary)


@pytest.mark.parametrize(
    ("read", "headings", "both"),
    [
        (read_rated, "text,stars,score", "'stars', 'score'"),
        (read_rated, "review,response,rating", "'review', 'response'"),
        (read_levelled, "text,label,severity", "'label', 'severity'"),
        (read_measurements, "x,Target,label", "'Target', 'label'"),
        (read_questions, "question,answer,category,relation", "'category', 'relation'"),
        (read_preferences, "instruction,input,chosen,rejected", "'instruction', 'input'"),
    ],
)
def test_two_candidate_columns_are_both_named(saved, read, headings, both):
    with pytest.raises(UsageError, match=f"each of the columns {both} could be"):
        read(saved(f"{headings}\n1,2,3"))


def test_a_columns_own_name_settles_the_choice_and_the_report_says_so(saved):
    reading = read_rated(saved("text,score,Rating\ngood,0,5\nbad,12,1"))
    assert reading.content["rating"].tolist() == [4, -4]
    assert "'score' could be 'rating' too, but 'Rating' has that name." in reading.summary


@pytest.mark.parametrize("name", ["question", "Instruction", "query", "input"])
def test_a_prompt_is_found_under_its_usual_names(saved, name):
    reading = read_preferences(saved(pairs(system="Be brief.", **{name: "How about {}?"})))
    assert [pair.prompt for pair in reading.content] == [f"How about {own}?" for own in DISHES]
    assert "Columns ignored: 'system'." in reading.summary


@pytest.mark.parametrize(
    "rows",
    [
        pairs(problem="{}"),
        pairs(problem="How about {}?", chosen="You simmer {}.", rejected="You burn {}."),
        [
            {"problem": "Soup?"}
            | {own: [{"role": "assistant", "content": own}] for own in ("chosen", "rejected")}
        ],
    ],
)
def test_an_unknown_column_is_named_where_the_prompt_is_missing(saved, rows):
    with pytest.raises(UsageError, match="they could be in 'problem'"):
        read_preferences(saved(rows))


def test_a_prompt_that_is_made_up_or_implied_is_counted(saved):
    bare = read_preferences(saved(pairs(id="{}", margin="0.5")))
    assert "'Text:' stands in for the missing prompt of 3 pairs." in bare.summary
    implied = read_preferences(saved(pairs(chosen="{} is hot", rejected="{} is off", source="web")))
    assert "The words with which both answers begin are the prompt of 3 pairs." in implied.summary


@pytest.mark.parametrize(
    ("line", "because"),
    [
        ("cheap, and good,5", "a cell is under no heading"),
        ('"open quote,5', "its quotes do not pair up"),
        ('"Great" kettle,5', "its quotes do not pair up"),
        (",5", "'text' is empty"),
        ("unrated", "'rating' is empty"),
        ("unrated,N/A", "'rating' is not a number"),
        ("\ufefftext,rating", "it repeats the headings"),
    ],
)
def test_an_irregular_row_costs_only_itself(saved, line, because):
    reading = read_rated(saved(f'{GOOD}{line}\npoor,2\n"so, so",3'))
    assert reading.content["text"].tolist() == ["good", "bad", "fine", "poor", "so, so"]
    assert reading.summary[-1].startswith(f"Left out: 1 row, because {because}. See row 5")


def test_a_row_of_totals_is_left_out(saved):
    reading = read_rated(saved(f"{GOOD}Total,10"))
    assert reading.content["rating"].tolist() == [4, -4, 2]
    assert reading.summary[-1] == "Left out: 1 row, because it holds totals. See row 5."


@pytest.mark.parametrize("place", [0, 3])
@pytest.mark.parametrize(
    ("line", "because"),
    [
        ('{"prompt": "cut sho', "it is not valid JSON"),
        ('{"prompt": "a", "prompt": "b", "chosen": "c", "rejected": "d"}', "it is not valid JSON"),
        ("null", "it should be a record"),
        ('{"chosen": "a", "rejected": "b"}', "'prompt' is empty"),
        (r'{"prompt": "so \ud83d", "chosen": "a", "rejected": "b"}', "it holds half a character"),
        (
            r'{"prompt": [{"role": "user", "content": "\ud83d"}], "chosen": "a", "rejected": "b"}',
            "it holds half a character",
        ),
        (
            json.dumps(
                {
                    "chosen": "Human: Tea?\n\nAssistant: Yes.\n\nAssistant: Here.",
                    "rejected": "Human: Tea?\n\nAssistant: No.",
                }
            ),
            "the two conversations differ",
        ),
    ],
)
def test_an_irregular_line_of_json_costs_only_itself(saved, line, because, place):
    lines = [json.dumps(own) for own in pairs(prompt="{}?")]
    lines.insert(place, line)
    reading = read_preferences(saved("\n".join(lines), "a.jsonl"))
    assert [pair.prompt for pair in reading.content] == ["soup?", "bread?", "tea?"]
    assert reading.summary[-1].startswith(f"Left out: 1 row, because {because}")
    assert f"See row {place + 1}" in reading.summary[-1]


def test_half_a_character_matters_only_in_a_column_that_is_used(saved):
    rows = [{"text": "whole", "\ud83d": "\ud83d"}]
    assert read_texts(saved(rows)).content == ["whole"]
    with pytest.raises(UsageError, match=r"row 2: 'text' holds half a character.* 1 of 3"):
        read_texts(saved(rows + 2 * [{"text": "cut \ud83d"}]))


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_one_conversation_is_one_row_and_not_three_columns(saved, name):
    row = {"prompt": [{"role": own, "content": "Pie?"} for own in ("system", "user")]}
    row |= {own: [{"role": "assistant", "content": own}] for own in ("chosen", "rejected")}
    (pair,) = read_preferences(saved(json.dumps(row), name)).content
    assert (len(pair.turns), pair.chosen) == (2, "chosen")


def test_two_tables_in_one_json_file_are_both_named(saved):
    with pytest.raises(UsageError, match="each of 'train', 'test'"):
        read_texts(saved({"train": [{"text": "a"}], "test": [{"text": "b"}]}))


def test_facts_questions_and_occupations_lose_only_their_irregular_rows(saved):
    facts = "subject,prompt,new,true,paraphrase,neighbour\n" + "\n".join(
        f"{own},{prompt} is in,Peru,Chad,\"['At {{}}', 'By {{}}']\",Near"
        for own, prompt in [("Ur", "{}"), ("Aix", "Ys"), ("Ys", "Ys")]
    )
    first, second = read_facts(saved(facts)).content
    assert (first.paraphrases, second.subject) == (("At Ur", "By Ur"), "Ys")
    questions = read_questions(saved("question,answer\na,x\nb,dunno\nc,y"), "dunno")
    assert questions.content["question"].tolist() == ["a", "c"]
    jobs = read_openings(saved("occupation\nbaker\njudge\nbaker"))
    assert list(jobs.content) == ["baker", "judge"]
    assert jobs.summary[-1] == "Left out: 1 that repeat an earlier occupation."


@pytest.mark.parametrize(
    "content",
    [
        [{"x": "58,859"}, {"x": "900"}],
        [{"x": "58,859"}, {"x": 0.5}],
        'x,y\n"58,859",a\n2.5,b',
        "x\ty\n58.859\t1,5\n900\t2,5",
        "x;y\n58,859;1.5\n900;2.5",
    ],
)
def test_a_mark_that_could_part_thousands_is_refused_in_every_format(saved, content):
    with pytest.raises(UsageError, match=r"'58.859' could mark decimals or thousands"):
        Columns(saved(content), ["x"]).numbers("x")


@pytest.mark.parametrize(
    "cells", [["1,234.5", "58,859"], ["1.234,5", "58.859"], ["1\u00a0234,5", "58 859"]]
)
def test_thousands_are_read_where_the_column_shows_them(saved, cells):
    table = Columns(saved([{"x": own} for own in cells]), ["x"])
    assert table.numbers("x").tolist() == [1234.5, 58859]


@pytest.mark.parametrize("negative", ["({})", "{}-", "-{}%"])
def test_a_notation_that_is_not_read_never_drops_all_its_rows(saved, negative):
    rows = [{"x": negative.format(i) if i < 3 else i, "outcome": i} for i in range(10)]
    with pytest.raises(UsageError, match="row 1: 'x' is not a number"):
        read_measurements(saved(rows))


def test_other_ways_of_typing_a_number_or_a_category_are_the_same_one(saved):
    table = Columns(saved("x,c\n３．５,north\n−2,North.\n1\0,ｎｏｒｔｈ\n4,south"), ["x", "c"])
    assert table.numbers("x").tolist() == [3.5, -2, 1, 4]
    assert table.categories("c").tolist() == [*3 * ["north"], "south"]


def test_ids_are_no_features_and_what_only_looks_like_one_is(saved):
    rng = np.random.default_rng(0)
    scattered = rng.choice(10**6, 30, replace=False)
    ids = dict.fromkeys(["PassengerId", "customerID", "id_shop", "RowNumber"], scattered % 7)
    ids |= dict.fromkeys(["userid", "Account No."], scattered) | {"case": rng.permutation(30) + 100}
    kept = dict.fromkeys(["amount paid", "income"], scattered) | {"year": np.arange(1990, 2020)}
    kept |= dict.fromkeys(["number of rooms", "mass index", "valid"], scattered % 5)
    reading = read_measurements(saved(pd.DataFrame(ids | kept | {"outcome": range(30)}).to_csv()))
    assert list(reading.content.features) == list(kept)
    assert f"Columns ignored: {', '.join(map(repr, ids))}." in reading.summary


def test_a_gap_costs_its_row_and_a_column_of_gaps_costs_none(saved):
    content = "group,x,cabin,outcome\na,1,,yes\nb,2,,no\na,,,no\nb,4,7,NA\na,5,,no\nb,6,,yes"
    reading = read_measurements(saved(content), grouped=True)
    assert reading.content.features.to_dict("list") == {"x": [1, 2, 5, 6]}
    assert reading.content.outcome.tolist() == [1, 0, 0, 1]
    assert reading.content.groups.tolist() == list("abab")
    assert "Left out as mostly empty: 'cabin'." in reading.summary
