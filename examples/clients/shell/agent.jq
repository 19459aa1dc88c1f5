# A small agent: at step n, it moves the nearest annotation onto the nth described object. Then it submits.
# It reads a Result and writes an Action. Proto JSON leaves out a field that is 0, such as the first step_count.

# Centre x, centre y, width and height, which each phrasing gives in its own order.
def figures:
  [scan("[0-9]+(?:\\.5)?") | tonumber] as $numbers
  | if contains("centred") then [0, 1, 2, 3]
    elif contains("measures") then [2, 3, 0, 1]
    elif contains("tall") then [2, 3, 1, 0]
    else [1, 0, 2, 3] end
  | map($numbers[.]);

(.observation.step_count // 0) as $step
| .observation.annotation
| (.scene_description | split("\n") | .[$step + 1]) as $line  # the first line is a heading
| if $line == null then {submit: {}}
  else
    .scenes[0] as {$width, $height}
    | ($line | figures) as [$cx, $cy, $w, $h]
    | [($cx - $w / 2) / $width, ($cy - $h / 2) / $height, $w / $width, $h / $height] as $bbox
    | .annotations
    | min_by((.bbox[0] - $bbox[0] | fabs) + (.bbox[1] - $bbox[1] | fabs))
    | {adjust_bbox: {annotation_id: .id, new_bbox: $bbox}}
  end
