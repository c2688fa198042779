"""From folders of runs to one page of results, with its tables and figures."""
