"""A template is refused before it spends much time or memory, and an ordinary one never is."""

import re

import jinja2
import pytest

from loaders import DataError
from loaders.kinds.chat.template import Template
from loaders.kinds.chat.turns import Chat
from tests.corpora.capped import capped, needs_caps
from tests.corpora.helpers import clean, only, refusal, write
from tests.corpora.models import jsonl

TURNS = "{% for m in messages %}{{ m.role }} {{ m.content }} <eos> {% endfor %}"
BIG = "{% set s = 'a' * 10**6 %}"


def repeated(start, step, times=64):
    loop = f"{{% for i in range({times}) %}}{{% set ns.x = {step} %}}{{% endfor %}}"
    return f"{{% set ns = namespace(x={start}) %}}{loop}"


NESTED = repeated("'a'", "[ns.x, ns.x]")
GREEDY = [
    "{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}",
    "{% for i in range(99999) %}{% for j in range(99999) if false %}{% endfor %}{% endfor %}",
    "{% for i in range(99999) %}" + "a" * 100_000 + "{% endfor %}",
    "{% for i in [1, 2] recursive %}{% if loop.depth < 60 %}{{ loop([1, 2]) }}{% endif %}{% endfor %}",
    "{% macro f(n) %}{% if n %}{{ f(n - 1) }}{{ f(n - 1) }}{% endif %}{% endmacro %}{{ f(60) }}",
    "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}",
    "{% macro f(s) %}{{ f(s ~ s) }}{% endmacro %}{{ f('a') }}",
    "{% filter center(10**10) %}a{% endfilter %}",
    "{% set s = 'a' %}" + "{% set s %}{{ s }}{{ s }}{% endset %}" * 64,
    *(repeated("'ab'", step) for step in ("ns.x + ns.x", "ns.x ~ ns.x", "ns.x * 2", "[ns.x, ns.x]|join")),
    *(repeated("'\"'", step) for step in ("ns.x|tojson", "'%s%s' % (ns.x, ns.x)", "'{0}{0}'.format(ns.x)")),
    repeated("[1]", "ns.x + ns.x"),
    repeated("3", "ns.x * ns.x"),
    repeated("(1,)", "(ns.x, ns.x)") + "{{ {ns.x: 1}|length }}",
    *(NESTED + f"{{{{ {use} }}}}" for use in ("ns.x", "ns", "ns.x + []", "ns.x|tojson", "ns.x|string")),
    *(
        NESTED + f"{{{{ {use} }}}}"
        for use in ("ns.x == [ns.x]", "'{0.x}'.format(ns)", "raise_exception(ns.x)")
    ),
    *(
        BIG + f"{{% for i in range(99999) %}}{use}{{% endfor %}}"
        for use in ("{{ s }}", "{% set t = s[1:] %}")
    ),
    BIG + "{% for i in range(99999) %}{% if 'b' in s %}{% endif %}{% endfor %}",
    *(
        f"{BIG}{{{{ {expression} }}}}"
        for expression in (
            "'a' * 10**9",
            "'a' * 1000000000",
            "10**9 * [1]",
            "9**(9**9)",
            "[s] * 10000",
            "'a'|center(1000000000)",
            "'a'|center(width=10**10)",
            "'a'.ljust(10**10)",
            "('a'|safe).rjust(10**10)",
            "('a'|attr('zfill'))(10**10)",
            "['a']|map('center', 10**10)|list",
            "'\\t'.expandtabs(10**9)",
            "(1).to_bytes(10**10, 'big')",
            "('\\n' * 10000)|indent(s, blank=true)",
            "'a'|indent(10**10)",
            "[[1]]|tojson(indent=10**10)",
            "range(10000)|list|tojson(separators=(s, s))",
            "'%9999999999s' % 'a'",
            "'%*s' % (10**10, 'a')",
            "'%(a)9999999999s'|format(a=1)",
            "('%(a)s' * 10000) % {'a': s}",
            "'%9999999999s' is odd",
            "'{:>9999999999}'.format(1)",
            "'{:{}{}}'.format(1, '99999', '99999')",
            "('{a}' * 10000).format_map({'a': s})",
            "s.replace('a', s)",
            "s|replace('', s)",
            "s.translate({97: s})",
            "s.join(s)",
            "range(10000)|join(s)",
            "s.join(range(10000)|map('string'))",
            "([{}] * 10000)|map(attribute='x', default=s)|join",
            "[1]|batch(10**10, 0)|list",
            "[1]|slice(10**10)|list",
            "([[1] * 3] * 50000)|sum(start=[])",
            "1|round(10**9, 'ceil')",
            "('f' * 10**6)|int(base=16)",
            "s|wordwrap(1)",
            "('<>' * 10**6)|striptags",
            "s.strip('b' * 10**6 ~ 'a')",
            "s * 2",
        )
    ),
]


def turns(count, content="a b"):
    return [{"role": ("user", "assistant")[at % 2], "content": content} for at in range(count)]


@needs_caps
def test_a_greedy_template_is_refused_in_little_memory(tmp_path):
    file = write(tmp_path, {"t.jsonl": jsonl({"messages": turns(2)})}) / "t.jsonl"
    outcomes, peak = capped(
        {each[:300]: f"loaders.load({str(file)!r}, template={each + TURNS!r})" for each in GREEDY}
    )
    over = "bad-template: .* template (takes too many|writes too much|computes too large|calls itself)"
    assert {name: said for name, said in outcomes.items() if not re.match(over, said)} == {}
    assert peak < 400


def test_one_row_that_sets_it_off_refuses_the_corpus(tmp_path):
    write(tmp_path, {"t.jsonl": jsonl({"messages": turns(2)}, *[{"messages": turns(2, "go")}] * 3)})
    error = refusal(
        tmp_path, template="{% if messages[0].content == 'go' %}" + GREEDY[0] + "{% endif %}" + TURNS
    )
    assert (error.code, str(error).endswith("It stopped at t.jsonl:2.")) == ("bad-template", True)


@pytest.mark.parametrize("costly", ["{% for i in range(20000) %}{% endfor %}", "{{ ' ' * 100000 }}"])
def test_what_is_allowed_once_is_not_allowed_for_every_row(tmp_path, costly):
    write(tmp_path, {"few.jsonl": jsonl({"messages": turns(2)})})
    write(tmp_path, {"many.jsonl": jsonl(*[{"messages": turns(2)}] * 1000)})
    assert len(only(clean(tmp_path / "few.jsonl", template=costly + TURNS))) == 1
    error = refusal(tmp_path / "many.jsonl", template=costly + TURNS)
    assert re.search(r"It stopped at many.jsonl:\d\d?\.$", str(error))


def test_a_long_chat_may_be_searched_and_copied_once_a_turn():
    source = (
        "{% set ns = namespace(text='') %}{% for m in messages %}"
        "{% for later in messages[loop.index:] if later.role == 'tool' %}{% endfor %}"
        "{% set ns.text = ns.text + m.content %}{% endfor %}{{ ns.text }}"
    )
    template = Template({"default": source}, {}, "own")
    for _ in range(2):
        assert template.render(Chat(turns(600, "word " * 1000))) == "word " * 600_000
    with pytest.raises(DataError, match="too long a text"):
        Template({"default": "{{ 'a' * 10**9 }}"}, {}, "own").render(Chat(turns(600, "word " * 1000)))


@pytest.mark.parametrize(
    "source",
    [
        "{{ '-' * 3 ~ 2**10 % 1000 ~ '%03d|%-4s' % (7, 'a') ~ '{:>{}}|{!r}'.format('a', 3, 'b') }}",
        "{{ messages|map(attribute='role')|select('ne', 'user')|join(', ')|replace('a', 'A')|center(15) }}",
        "{{ ' '.join(messages[::-1]|map(attribute='content')) }}{{ messages[0]|dictsort }}{{ [1] + [2] }}",
        "{% for m in messages if m.role in ['user'] %}{{ loop.cycle(1, 2) }}{{ loop.length }}{% endfor %}",
        "{% macro f(x) %}<{{ caller() }}{{ x|trim('a') }}>{% endmacro %}{% call f('aba') %}c{% endcall %}",
        "{% filter indent(2, true) %}a\nb{% endfilter %}{{ no|default('d') }}{{ no ~ 1.26|round(1) }}",
        "{{ 1 < messages|length <= 2 }}{{ [[1], [2]]|sum(start=[]) }}{{ 'a b'.rsplit(' ', 1)[-1] }}",
    ],
)
def test_the_meter_changes_no_text(source):
    expected = jinja2.Template(source).render(messages=turns(2))
    assert Template({"default": source}, {}, "own").render(Chat(turns(2))) == expected


def test_a_template_of_great_length_is_not_compiled():
    with pytest.raises(DataError, match="at most 250,000 characters"):
        Template({"default": "{{ 1 }}" * 40_000}, {}, "own").render(Chat([]))
