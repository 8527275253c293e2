"""From a page to its record, with no Scrapy."""
