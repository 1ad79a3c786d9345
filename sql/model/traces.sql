-- Each trace's root, its names, and the rule that takes it.
create temp table heads as
with parentless as (
    select trace, arg_min(span_id, (start_ns, -end_ns, span_id)) as span_id
    from batch_numbers
    where parent_id is null
    group by trace
),

-- A request that came from another process, whose spans we do not get.
entered as (
    select top.trace, min(top.span_id) as span_id
    from (from batch_numbers anti join parentless using (trace)) as top
    anti join (from batch_numbers anti join parentless using (trace)) as parent
        on parent.trace = top.trace and parent.span_id = top.parent_id
    group by top.trace
    having count(*) = 1 and bool_or(top.has_remote_parent or top.span_kind in (2, 5))
),

roots as (
    select
        trace, span_id, service, route, environment, agent, pattern, weight, conversation, session, name,
        -- 'chat gpt-4o' is the same work after a change of model.
        coalesce(replace(name, ' ' || request_model, ''), name) as plain_name
    from batch
    semi join (from parentless union all from entered) using (trace, span_id)
),

masks as (
    select plain_name, model.masked(plain_name) as root_name from (select distinct plain_name from roots)
),

-- Where the root does not say, the outermost span that does.
outermost as (
    select
        trace,
        arg_min(columns(['agent', 'route', 'environment', 'pattern', 'conversation', 'session']), (start_ns, -end_ns, span_id))
    from (
        select
            span.trace, start_ns, end_ns, span.span_id,
            if(roots.agent is null, span.agent, null) as agent,
            if(roots.route is null, span.route, null) as route,
            if(roots.environment is null, span.environment, null) as environment,
            if(roots.pattern is null, span.pattern, null) as pattern,
            if(roots.conversation is null, span.conversation, null) as conversation,
            if(roots.session is null, span.session, null) as session
        from batch as span
        left join roots using (trace)
    )
    where coalesce(agent, route, environment, pattern, conversation::varchar, session::varchar) is not null
    group by trace
),

totals as (
    select
        trace,
        min(service) filter (is_call) as calling_service,
        min(service) as any_service,
        max(weight) as weight,
        bool_or(errored) as has_error,
        min(reading_id) as reading_id
    from batch
    group by trace
),

kept_attributes as (
    select trace, list(pair) as attributes
    from (select distinct trace, unnest(attributes) as pair from batch_numbers where attributes is not null)
    group by trace
),

named as (
    select
        trace,
        roots.span_id as root_id,
        roots.name as raw_root_name,
        masks.root_name,
        coalesce(totals.calling_service, roots.service, totals.any_service, 'unknown_service') as service,
        roots.service as root_service,
        coalesce(
            model.masked(coalesce(roots.agent, outermost.agent)), roots.route, outermost.route, masks.root_name
        ) as label,
        coalesce(roots.environment, outermost.environment) as environment,
        coalesce(roots.pattern, outermost.pattern) as pattern,
        coalesce(roots.conversation, outermost.conversation) as conversation,
        coalesce(roots.session, outermost.session) as session,
        coalesce(roots.weight, totals.weight) as weight,
        totals.has_error,
        totals.reading_id,
        kept_attributes.attributes
    from totals
    left join roots using (trace)
    left join masks using (plain_name)
    left join outermost using (trace)
    left join kept_attributes using (trace)
),

-- A batch that lost its root is still known by its items.
rootless_batches as (
    select distinct trace, rule
    from (from batch anti join roots using (trace)) as span, model.rules
    where regexp_full_match(span.name, rules.unit_span)
),

matches as (
    select named.trace, min(rules.rule) as rule
    from named, model.rules
    where (
            rules.service is null
            or regexp_full_match(named.service, rules.service)
            or (not rules.exact and regexp_full_match(named.root_service, rules.service))
        )
        and (
            rules.root is null
            or regexp_full_match(named.label, rules.root)
            or (not rules.exact and regexp_full_match(named.root_name, rules.root))
            or (not rules.exact and regexp_full_match(named.raw_root_name, rules.root))
            or (named.trace, rules.rule) in (from rootless_batches)
        )
        and len(list_filter(
            rules.attributes,
            lambda wanted: len(list_filter(coalesce(named.attributes, []), lambda pair: regexp_full_match(pair, wanted))) = 0
        )) = 0
    group by named.trace
)

select named.*, matches.rule from named left join matches using (trace);

-- The spans under each span that a rule's unit_span names. Where those nest, the nearest takes them.
create temp table subtrees as
with recursive splittable as (
    select trace, span_id, parent_id, regexp_full_match(batch.name, rules.unit_span) as is_top
    from batch
    join heads using (trace)
    join model.rules using (rule)
    where rules.unit_span is not null
),

-- The children of an item whose own span was lost. It is a unit without a root.
orphans as (
    select trace, span_id, parent_id
    from splittable as span
    semi join (from splittable where is_top) using (trace)
    anti join (select trace, span_id as parent_id from splittable) using (trace, parent_id)
    anti join (from splittable where is_top) using (trace, parent_id)
    anti join (select trace, root_id as span_id from heads) using (trace, span_id)
    where parent_id is not null
),

descent as (
    (
        select trace, span_id, span_id as piece_id, 0 as depth from splittable where is_top
        union all
        select trace, span_id, parent_id, 0 from orphans
    )
    union all
    select child.trace, child.span_id, descent.piece_id, descent.depth + 1
    from descent
    join splittable as child on child.trace = descent.trace and child.parent_id = descent.span_id
    where not child.is_top and descent.depth < 256
)

select trace, span_id, piece_id from descent;
