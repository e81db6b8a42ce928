"""Measures what libshim's switches do to a stock OpenSSL.

Data flows one way: study -> runner -> stored samples -> statistics -> summary -> table or figure.
"""

__version__ = "0.2.0"
