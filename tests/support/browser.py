import shutil

PASSWORD = "a long phrase"
PHONE = {"width": 390, "height": 844}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def chromium():
    """Its headless shell, where there is one, opens a page in far less time."""
    names = ("chromium-headless-shell", "chromium", "chromium-browser")
    return next(filter(None, map(shutil.which, names)), None)


def create_admin(page, server):
    page.goto(server.setup_link)
    page.get_by_label("Username").fill("ada")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Create the admin").click()


def sign_in_first(page, server):
    """The admin, in the browser and on the server's API client."""
    create_admin(page, server)
    token = server.helix("token", "create", "ada").stdout.strip()
    server.http.headers["Authorization"] = f"Bearer {token}"
