"""What a browser shows in place of the report."""

from html import escape

from starlette.responses import HTMLResponse

_NEW_TOKEN = "Whoever runs callshape can make one: <code>callshape token create --scope read --org ORG</code>."
_ADVICE = {
    401: ("Sign in", f"Reload this page, and give any user name and a token as the password. {_NEW_TOKEN}"),
    403: ("This token cannot read", f"Close the browser to sign out, and use a token of the read scope. {_NEW_TOKEN}"),
    422: ("No such report", '<a href="./">Open the current one</a>.'),
    404: ("No such report", '<a href="./">Open the current one</a>.'),
}


def error_page(status: int, cause: str) -> HTMLResponse:
    title, advice = _ADVICE.get(status, ("The report is not available", "Try again, or see the server's log."))
    return HTMLResponse(
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        '<body style="font: 16px/1.5 system-ui, sans-serif; max-width: 40rem; margin: 2rem auto; padding: 0 1rem">'
        f"<h1>{title}</h1><p>{advice}</p>{'' if status in (401, 403) else f'<p>{escape(cause)}.</p>'}",
        status,
    )
