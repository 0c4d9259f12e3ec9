"""Whose records a person may reach, and who must agree. A rule that cannot be worked out refuses."""

from typing import Any

from tongshi import marks, templates
from tongshi.jsontext import Json
from tongshi.people import Asker, User
from tongshi.tools.tool import Failure, scope_of
from tongshi.workspace.directory import Directory
from tongshi.workspace.tools import ToolSpec


def _allows(rule: str, scope: Json) -> bool:
    try:
        return templates.holds(rule, scope)
    except templates.TemplateError:
        return False


def _refusal(spec: ToolSpec) -> Failure:
    message = f"This person may not reach these records through {spec.name}."
    return Failure("forbidden", message, "Their owner or an admin can help; the tool's `allow` rule decides.")


def require_allowed(spec: ToolSpec, user: User, arguments: Json, **result: Any) -> None:
    if spec.allow and not _allows(spec.allow, scope_of(user, arguments, **result)):
        raise _refusal(spec)


def allowed_part(spec: ToolSpec, user: User, arguments: Json, result: Any) -> Any:
    """A read's result as far as the person may see it. A list is filtered item by item."""
    if not spec.allow or not spec.allow_reads_result:
        return result
    if isinstance(result, list):
        return [item for item in result if _allows(spec.allow, scope_of(user, arguments, result=item))]
    if isinstance(result, str) and result.lstrip().startswith("<"):
        raise Failure(
            "bad_response", "The system sent a page, not a record.", "Check the tool's `url` and credentials."
        )
    require_allowed(spec, user, arguments, result=result)
    return result


def require_consent(spec: ToolSpec, asker: Asker, arguments: Json, directory: Directory) -> None:
    if (consent := spec.consent) is None:
        return
    subject = directory.get(templates.render(consent.subject, scope_of(asker.user, arguments)))
    if consent.self_only and subject != asker.user:
        raise Failure("forbidden", f"{spec.name} works on a person's own data only.", "They can ask for themselves.")
    if consent.scope and (subject is None or consent.scope not in subject.consents):
        message = f"The person whose data this is has not granted `{consent.scope}`."
        raise Failure("consent_required", message, "Once they agree, an admin adds it to their `consents`.")
    if consent.channels is not None and asker.channel not in consent.channels:
        message = f"{spec.name} is not available through {asker.channel}."
        raise Failure("consent_required", message, f"Ask through: {', '.join(consent.channels)}.")
    if consent.verified and not asker.verified:
        raise Failure("consent_required", f"{spec.name} needs a verified device or channel.", "Ask again from one.")


def marks_of(spec: ToolSpec, asker: Asker) -> list[str]:
    """What a turn takes on by using this tool."""
    earned = {
        marks.UNTRUSTED: spec.untrusted,
        marks.LOCAL_ONLY: spec.local_only,
        marks.VERIFIED: spec.consent and spec.consent.verified,
        marks.channel(asker.channel): spec.consent and spec.consent.channels,
    }
    return [mark for mark, applies in earned.items() if applies]


def approver_for(spec: ToolSpec, user: User, scope: Json, directory: Directory) -> User | None:
    """None if the call needs no approver. One that needs an approver and has none is refused."""
    if spec.approver is None or (spec.approve_when and not templates.holds(spec.approve_when, scope)):
        return None
    try:
        approver = directory.get(
            templates.render("{{ user.manager }}" if spec.approver == "manager" else spec.approver, scope)
        )
    except templates.TemplateError:
        approver = None
    if approver is None or approver.id == user.id or not approver.passes("member"):
        message = f"{spec.name} needs an approver other than the asker, and {user.id} has none."
        raise Failure("no_approver", message, "An admin can set their `manager`, or the tool's `approver`.")
    return approver
