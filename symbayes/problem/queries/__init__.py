"""Each query's record, and the function that reads its arguments and hands them to the derivation.

All these modules are loaded at start-up, so a reader imports its derivation when it is called.
"""
