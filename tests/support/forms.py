"""Filling in and sending a page's form with Django's test client, as a browser without scripts."""

from dataclasses import dataclass, field
from html.parser import HTMLParser

TYPED = ("text", "number", "password", "textarea")


@dataclass
class Control:
    name: str
    kind: str
    value: str = ""
    is_sent: bool = True
    attributes: dict = field(default_factory=dict)


@dataclass
class Form:
    client: object
    action: str
    controls: list = field(default_factory=list)
    buttons: list = field(default_factory=list)

    def __contains__(self, name):
        return any(control.name == name for control in self.controls)

    def __getitem__(self, name):
        values = self.data().get(name, [""])
        return values[0] if len(values) == 1 else values

    @property
    def typed_names(self):
        return [control.name for control in self.controls if control.kind in TYPED]

    @property
    def invalid_names(self):
        return [c.name for c in self.controls if c.attributes.get("aria-invalid") == "true"]

    def data(self):
        data = {}
        for control in self.controls:
            if control.is_sent and "disabled" not in control.attributes:
                data.setdefault(control.name, []).append(control.value)
        return data

    def send(self, values=None, button="", follow=False, **options):
        """A value of None unticks a box, and True ticks it."""
        data = self.data()
        for name, value in (values or {}).items():
            assert name in self, f"The form has no field {name}"
            if value is True:
                value = next(control.value for control in self.controls if control.name == name)
            data[name] = [] if value is None else value if isinstance(value, list) else [value]
        pressed = next(each for each in self.buttons if button in each.value)
        if pressed.name:
            data[pressed.name] = [pressed.attributes.get("value", "")]
        data = {name: [_with_crlf(str(each)) for each in sent] for name, sent in data.items()}
        action = pressed.attributes.get("formaction", self.action)
        return self.client.post(action, data, follow=follow, **options)


def open_form(client, address, button):
    page = client.get(address)
    assert page.status_code == 200, page.text
    return form_in(page, button)


def form_in(page, button):
    """The first form of the page that has a button with this text."""
    parser = _Forms(page)
    parser.feed(page.text)
    found = [form for form in parser.forms if any(button in b.value for b in form.buttons)]
    assert found, f"No form has the button {button!r}: {page.text.partition('<main')[2]}"
    found[0].buttons.sort(key=lambda each: button not in each.value)
    return found[0]


def submit(client, address, button, **values):
    return open_form(client, address, button).send(values, follow=True)


def _with_crlf(text):
    return text.replace("\r\n", "\n").replace("\n", "\r\n")


class _Forms(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.page, self.forms, self.form, self.reading = page, [], None, None

    def handle_starttag(self, tag, attrs):
        attributes = {name: value or "" for name, value in attrs}
        name = attributes.get("name", "")
        if tag == "form":
            address = attributes.get("action") or self.page.wsgi_request.get_full_path()
            self.form = Form(self.page.client, address)
            self.forms.append(self.form)
        elif self.form is None:
            return
        elif tag == "input":
            kind = attributes.get("type", "text")
            value = attributes.get("value", "on" if kind == "checkbox" else "")
            value = value.replace("\n", "") if kind == "text" else value
            is_sent = kind not in ("checkbox", "radio") or "checked" in attributes
            self.form.controls.append(Control(name, kind, value, is_sent, attributes))
        elif tag in ("textarea", "button"):
            self.reading = Control(name, tag, attributes=attributes)
            (self.form.buttons if tag == "button" else self.form.controls).append(self.reading)
        elif tag == "select":
            self.form.controls.append(Control(name, tag, None, attributes=attributes))
        elif tag == "option":
            select = self.form.controls[-1]
            if select.value is None or "selected" in attributes:
                select.value = attributes["value"]

    def handle_data(self, data):
        if self.reading:
            self.reading.value += data

    def handle_endtag(self, tag):
        if tag == "textarea" and self.reading:
            self.reading.value = self.reading.value.replace("\r\n", "\n").removeprefix("\n")
        if tag in ("textarea", "button"):
            self.reading = None
        if tag == "form":
            self.form = None
