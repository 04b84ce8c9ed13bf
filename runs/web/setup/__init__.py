"""The pages under a workspace's Settings tab. Each module has one page, with its forms."""
