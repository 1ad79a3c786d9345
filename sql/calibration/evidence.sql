-- The units of a window, knowing of workloads that have switched model. `earlier_model` names the one that a unit's
-- evidence is of; such units go once the new model has reached the floor.
create macro derived.evidence(the_org, as_of_ns, days) as table
with in_window as materialized (
    from derived.window_units(the_org, as_of_ns, days)
),

counted as (
    select unit_id, workload, start_ns from in_window where left_out is null
),

uses as materialized (
    select counted.workload, counted.unit_id, counted.start_ns, family, sum(calls) as calls
    from counted
    join derived.unit_models using (unit_id)
    where org = the_org and kind = 'chat' and family is not null
    group by all
),

callers as (
    select distinct workload, unit_id, start_ns from uses
),

newest as (
    select workload, max(start_ns, 11) as starts from callers group by workload
),

-- Models that are in none of the newest ten units.
retired as (
    select workload, family, last_ns, starts[11] as eleventh_ns
    from (select workload, family, max(start_ns) as last_ns from uses group by workload, family)
    join newest using (workload)
    where last_ns < starts[10]
),

-- To be a switch, the model must have led the calls until it was retired. Where that was only a few
-- units, it must lead in all but the newest ten, or one stray early call would count as a switch.
contests as (
    select
        workload,
        family,
        last_ns,
        count(*) filter (start_ns > last_ns) as later_units,
        case when count(*) - later_units >= 10 then last_ns else eleventh_ns end as until_ns
    from retired
    join callers using (workload)
    group by workload, family, last_ns, eleventh_ns
),

leaders as (
    select workload, contests.family, last_ns, later_units
    from contests
    join uses using (workload)
    where uses.start_ns <= contests.until_ns
    group by workload, contests.family, last_ns, later_units, uses.family
    qualify contests.family = uses.family
        and sum(calls) = max(sum(calls)) over (partition by workload, contests.family)
),

switches as (
    select workload, arg_max(columns(['family', 'last_ns', 'later_units']), (last_ns, family))
    from leaders
    group by workload
)

select
    in_window.* replace (coalesce(
        left_out,
        case when start_ns <= last_ns and later_units >= (select floor from derived.settings) then cause.earlier_model() end
    ) as left_out),
    case when start_ns <= last_ns then switches.family end as earlier_model
from in_window
left join switches using (workload);
