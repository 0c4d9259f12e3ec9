from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tongshi.templates import TemplateError, fill, literal, render

AWKWARD = st.lists(st.sampled_from([*"{}%#/?&=' \"\\好a", "{{", "}}", "{%"])).map("".join)


@given(AWKWARD)
def test_a_value_is_never_rendered_again_and_stays_in_its_segment(text):
    assert fill({"a": "{{ v }}", "b": ["<{{ v }}>"]}, {"v": text}) == {"a": text, "b": [f"<{text}>"]}
    assert [unquote(part) for part in render("x/{{ v }}/y", {"v": text}, "url").split("/")] == ["x", text, "y"]
    assert render(literal(text), {}) == text


def test_a_whole_template_keeps_its_type_and_an_absent_value_is_left_out():
    template = {"n": "{{ n }}", "two": "{{ n }}{{ n }}", "items": "{{ order.items }}", "gone": "{{ missing }}"}
    assert fill(template, {"n": 3, "order": {"items": [1]}}) == {"n": 3, "two": "33", "items": [1]}


@pytest.mark.parametrize("source", ["{{ v.__class__.__mro__ }}", "{{ v.append(1) }}", "a {{ missing }}"])
def test_the_sandbox_holds(source):
    with pytest.raises(TemplateError):
        render(source, {"v": []})


def test_only_what_is_plainly_optional_is_left_out():
    scope = {"args": {}, "user": {"attributes": {}}}
    assert fill({"a": "{{ args.note }}", "b": "{{ 1 if false }}"}, scope) == {}
    with pytest.raises(TemplateError, match="jira"):
        fill({"owner": "{{ user.attributes.jira }}"}, scope)


@pytest.mark.parametrize("source", ["{{ [v] | map(attribute='sku') | list }}", "{{ v.items }}", "a {{ v.items }}"])
def test_an_absent_field_is_an_error_wherever_it_hides(source):
    with pytest.raises(TemplateError):
        fill(source, {"v": {}})
