-- Each trace's summary, with its rule.
--
-- Grain: one row for each trace
-- Key: trace_no
-- Inputs: matched_rules, trace_summaries
from trace_summaries left join matched_rules using (trace_no);
