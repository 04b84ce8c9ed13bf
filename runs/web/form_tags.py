"""Template tags for forms."""

from django import template
from django.utils.html import format_html

from runs.models import Approval
from runs.web.card_forms import DecisionForm, form_for
from runs.web.forms.submission import TOKEN, new_token

register = template.Library()


@register.simple_tag
def submission(token: str = "") -> str:
    """Write the hidden field that lets the server carry a form out only once."""
    return format_html('<input type="hidden" name="{}" value="{}">', TOKEN, token or new_token())


@register.simple_tag(takes_context=True)
def card_form(context: template.Context, card: Approval, choice: str) -> DecisionForm:
    """Return the form for a choice on a card. That is the refused form, if it was just sent."""
    empty, sent = form_for(card, choice), context.get("form")
    return sent if isinstance(sent, DecisionForm) and type(sent) is type(empty) else empty
