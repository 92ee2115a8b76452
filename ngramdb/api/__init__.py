"""The methods of `Database`, by topic.

They only delegate, and import each feature when it is first used, so that a query starts quickly.
"""
