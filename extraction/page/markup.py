"""HTML to a Page."""

import re

from turbohtml import Element, Namespace

from extraction.page import Page, make_page
from extraction.page.linked_data import owner_names, stated_names
from extraction.page.tidying import tidy
from extraction.page.tree import Tree, attribute
from extraction.page.visible import visible_text

_SOCIAL = ("og:title", "og:description", "twitter:title", "twitter:description")
_MAX_HINT_CHARACTERS = 2000
_LOGO_AMONG = 6  # The page's first images.
_HOME = re.compile(r"(?:https?://[^/]+)?/|https?://[^/]+|/?index\.\w+")


def html_page(html: str, url: str | None = None) -> Page:
    return tree_page(Tree(html), url)


def tree_page(tree: Tree, url: str | None, is_gated: bool = False) -> Page:
    metas: dict[str, str] = {}
    for meta in tree.elements["meta"]:
        if content := meta.attr("content"):
            metas.setdefault((meta.attr("name") or meta.attr("property") or "").lower(), content)
    titles = (title.text.strip() for title in tree.elements["title"] if title.namespace is Namespace.HTML)
    title = next(filter(None, titles), None) or metas.get("og:title", "")
    description = metas.get("description") or metas.get("og:description", "")
    page = make_page(url, title, description, *visible_text(tree, is_gated))
    page.is_html, page.hints = True, _hints(tree, metas)
    page.declared_language = attribute(root, "lang") if (root := tree.document.root) else ""
    return page


def _hints(tree: Tree, metas: dict[str, str]) -> dict[str, str]:
    images = tree.elements["img"]
    linked = [script.text for script in tree.elements["script"] if script.attr("type") == "application/ld+json"]
    application = metas.get("application-name", "")
    hints = {
        "name": [application, *stated_names(linked)],
        "social": [metas.get(name, "") for name in _SOCIAL],
        "alt": [image.attr("alt") or "" for image in images],
        "site_name": tidy([metas.get("og:site_name", "")]),
        "application": tidy([application]),
        "owner": tidy(owner_names(linked)),
        "logo": tidy([alt for image in images[:_LOGO_AMONG] if (alt := image.attr("alt")) and _is_logo(image)][:2]),
    }
    return {source: "\n".join(dict.fromkeys(texts))[:_MAX_HINT_CHARACTERS] for source, texts in hints.items()}


def _is_logo(image: Element) -> bool:
    if "logo" in f"{image.attr('class')} {image.attr('alt')} {attribute(image, 'src')[-100:]}".lower():
        return True
    return isinstance(link := image.parent, Element) and bool(_HOME.fullmatch(attribute(link, "href")))
