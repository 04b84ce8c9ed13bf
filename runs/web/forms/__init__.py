"""The one way to make a form.

- `form` has `PageForm`, a Django form that knows its layout and its buttons.
- `fields` has the kinds of field, and `generated` makes fields from settings and JSON schemas.
- `page` has `FormPage`, the view that shows a form and carries out each submission once.
  `confirmation` has the page that asks before a removal.
- `outcome` says what happened, and `unsent` keeps the input of someone who was signed out.
"""
