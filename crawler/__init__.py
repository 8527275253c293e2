"""The Scrapy side: from a domain list to fetched homepages."""
