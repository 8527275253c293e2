"""Scrapy's settings for the `homepages` spider. The SITETAGS_* settings are the options of `sitetags crawl`."""

BOT_NAME = "sitetags"
SPIDER_MODULES = ["crawler.spider"]

# The spider crawls homepages and yields plain items (extraction/item.py). These stages make their keyphrases, and a
# pipeline of your own may stand between any two.
ITEM_PIPELINES = {
    "pipelines.embed.EmbedPipeline": 100,  # The transformer, in batches, on a GPU if there is one.
    "pipelines.similarity.SimilarityPipeline": 200,  # FAISS.
    "pipelines.score.ScorePipeline": 300,  # With the structural bonus.
    "pipelines.select.SelectPipeline": 400,  # MMR.
    "pipelines.categorise.CategorisePipeline": 500,
    "pipelines.export.ExportPipeline": 600,
}
ITEM_PIPELINES_BASE = ITEM_PIPELINES  # So that `-s ITEM_PIPELINES=...` adds to them.

ASYNCIO_EVENT_LOOP = "uvloop.Loop"
LOG_LEVEL = "WARNING"
LOG_FORMATTER = "crawler.spider.QuietFormatter"

# Redirects, robots.txt, cookies, retries and pacing are crawler/fetch's. Your own DOWNLOADER_MIDDLEWARES run.
DOWNLOADER_MIDDLEWARES_BASE: dict[str, int] = {}
SPIDER_MIDDLEWARES_BASE: dict[str, int] = {}
DEFAULT_REQUEST_HEADERS = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}
USER_AGENT = None  # Then SITETAGS_USER_AGENT or its default is sent.
RESPONSE_MAX_ACTIVE_SIZE = 0  # crawler/fetch/limits.py bounds memory.

TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False
EXTENSIONS_BASE = {
    "scrapy.extensions.corestats.CoreStats": 0,
    "scrapy.extensions.closespider.CloseSpider": 0,
    "scrapy.extensions.feedexport.FeedExporter": 0,
}

SITETAGS_BROWSER_PAGES = 200  # A browser is replaced after this many pages.
