# ruff: noqa: E501
"""Homepages written for the tests."""

import random

FORGE = """<!doctype html><html lang="en"><head><title>Harrow Forge | Wrought Iron Gates and Railings in York</title>
<meta name="description" content="Harrow Forge makes wrought iron gates, balcony railings and spiral staircases by hand.">
</head><body><div class="cookie-banner">We use cookies to improve your browsing experience. <button>Accept all</button></div>
<nav><a href="/">Home</a><a href="/about">About Us</a><a href="/gates">Driveway Gates</a><a href="/c">Contact Us</a></nav>
<h1>Wrought iron gates, made by hand</h1>
<p>We are Yorkshire's most versatile blacksmith. Since 1987 our workshop has built driveway gates, garden gates and
balcony railings for homes and listed buildings. Every wrought iron gate is galvanised against rust.</p>
<h2>Spiral staircases</h2><p>Our spiral staircases are drawn to fit your house, and fitted by our own smiths.</p>
<h2>Ironwork restoration</h2><p>We also take on ironwork restoration for churches. Open day: January 15, 2027.</p>
<a class="btn" href="/quote">Get a Free Quote</a> <a href="/more">Read More</a>
<footer>Call 01904 555 123 or write to info@harrowforge.test. © 2027 Harrow Forge Ltd. All rights reserved.
<a href="/p">Privacy Policy</a> <a href="/t">Terms of Use</a></footer></body></html>"""
FORGE_URL = "https://www.harrowforge.test/"

_KINDS = ["organic", "industrial", "wooden", "electric", "vintage", "marine", "solar", "ceramic", "medical"]
_THINGS = ["coffee beans", "water pumps", "garden sheds", "cargo bikes", "roof tiles", "wall clocks", "dog beds"]
_WORK = ["repair", "delivery", "installation", "design", "rental", "cleaning"]


def shop(seed):
    """A small homepage, different for each seed."""
    pick = random.Random(seed).choice
    goods = [f"{pick(_KINDS)} {pick(_THINGS)}" for _ in range(3 + seed % 9)]
    sections = (f"<h2>{item.title()}</h2><p>We offer {pick(_WORK)} of {item} across the county.</p>" for item in goods)
    return {"url": f"https://shop{seed}.test/", "html": f"<title>{goods[0]} and {goods[1]}</title>{''.join(sections)}"}
