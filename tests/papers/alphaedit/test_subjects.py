import pytest
from transformers import AutoTokenizer

from trustbook.data.formats.knowledge import read_facts
from trustbook.papers.alphaedit.requests import locate_subject, prompt_text


@pytest.mark.parametrize("prefix", ["", "so good . "])
@pytest.mark.parametrize(
    ("subject", "prompt", "place"),
    [
        ("film", "a filmic plot and the {} is", 5),
        ("film", "a filmic plot and the film is", 5),
        ("film", "the film is good and the {} is", 6),
        ("film", "the {} is a film and it is", 1),
        ("so so", "it is so {} and", 4),
        ("film (1)", "the film (1) is", 4),
        ("film", "the films are", 1),
    ],
)
def test_the_key_is_read_where_the_subject_stands(
    tiny_models, tmp_path, subject, prompt, place, prefix
):
    header = "subject,prompt,true,new,paraphrase,neighbour"
    (file := tmp_path / "facts.csv").write_text(
        f"{header}\n{subject},{prompt},good,bad,a {{}},it\n"
    )
    (fact,), tokenizer = (
        read_facts(file).content,
        AutoTokenizer.from_pretrained(tiny_models["gpt2"]),
    )
    context, whole = locate_subject(tokenizer, fact, prefix), prompt.replace("{}", subject)
    assert prompt_text(fact) == whole
    assert list(context.tokens) == tokenizer(prefix + whole)["input_ids"]
    assert context.subject == len(prefix.split()) + place
