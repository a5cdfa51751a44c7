"""The tasks with cubes: two for a Panda arm, and one for an arm in a plane."""

import numpy as np

from rewardsmith.core.transition import Tree
from rewardsmith.rewards.signals import Quantity, Scope
from rewardsmith.tasks.robots.manipulation import judged, manipulation
from rewardsmith.tasks.robots.robot import SUCCESS, Body, arrays, distance, length, observed

PANDA = "mujoco/playground/assets/mujoco_playground/_src/manipulation/franka_emika_panda"
AXES = "Positions are [x, y, z] in m from the arm's base: x points forward, y left and z up."

PICK_CUBE = manipulation(
    "A robot arm with 7 joints must pick up a small block from the floor and bring it to a goal in the air. Both are "
    f"placed at random. {AXES} The 8 actions run from -1 to 1. The first seven move the joints' target angles by up "
    "to 0.04 rad a step, and the last opens the gripper (1) or closes it (-1). A step lasts 0.02 s. The episode ends "
    "early if the cube is knocked out of reach, but not on success.",
    Body(
        "PandaPickCube-v1",
        f"{PANDA}/xmls/mjx_single_cube.xml",
        observations=66,
        actions=8,
        additions='<statistic center="0.6 0 0.2" extent="0.8"/>',
    ),
    {
        "hand_position": observed("the point between the fingertips", slice(31, 34)),
        "hand_down": Quantity("1 if the hand points straight down, 0 if level", lambda at: -at["obs"][..., 39]),
        "gripper_opening": Quantity(
            "the gap between the fingers, in m: at most 0.08", lambda at: at["obs"][..., 7:9].sum(-1)
        ),
        "joint_angles": observed("the arm's joint angles, in rad", slice(0, 7)),
        "joint_speeds": observed("the arm's joint speeds, in rad/s", slice(16, 23)),
        "cube_position": Quantity(
            "the cube's centre, which is 0.03 m high on the floor",
            lambda at: at["hand_position"] + at["obs"][..., 46:49],
        ),
        "cube_velocity": observed("the cube's velocity, in m/s", slice(25, 28)),
        "goal_position": Quantity("where the cube should be", lambda at: at["cube_position"] + at["obs"][..., 49:52]),
        "hand_to_cube": distance("the distance from hand to cube, in m", "hand_position", "cube_position"),
        "cube_to_goal": distance("the distance from cube to goal, in m", "cube_position", "goal_position"),
        SUCCESS: Quantity("whether cube_to_goal is at most 0.05", lambda at: at["cube_to_goal"] <= 0.05),
    },
    stages=("hand_to_cube", "cube_to_goal"),
    episode_length=150,
    steps=10_000_000,
)


def _turn_to_goal(at: Scope) -> Tree:
    # The observation has the last two rows of each rotation matrix, and the first is their cross product.
    xp, box, goal = arrays(at), at["obs"][..., 39:45], at["obs"][..., 3:9]
    first_rows = xp.cross(box[..., :3], box[..., 3:]) * xp.cross(goal[..., :3], goal[..., 3:])
    return xp.arccos(((first_rows.sum(-1) + (box * goal).sum(-1) - 1) / 2).clip(-1, 1))


# The original's noise and delays are for moving to a real robot. Here they would make the signals untrue.
EXACT = {
    **{f"noise_{part}": 0.0 for part in ("obj_pos", "obj_angle", "robot_qpos", "robot_qvel", "eef_pos", "eef_angle")},
    **{f"{what}_{end}_delay": 0 for what in ("action", "obs") for end in ("min", "max")},
}

PUSH_BOX = manipulation(
    "A robot arm with 7 joints and a closed gripper must push a box across the floor to a goal, and turn it to the "
    f"goal's heading. Both are placed at random, and after a success the goal moves. {AXES} The 7 actions, from -1 "
    "to 1, are torques at the joints. A step lasts 0.02 s. The episode ends early if the hand touches the floor or the "
    "wall, if the hand or the box leaves the work area, or if a joint nears its limit.",
    Body(
        "PandaRobotiqPushCube-v1",
        f"{PANDA}_robotiq/xmls/scene_panda_robotiq_cube.xml",
        observations=48,
        actions=7,
        # Control at 50 Hz, not 200, with about the same time to hold the box in place.
        options={**EXACT, "ctrl_dt": 0.02, "success_step_count": 8},
        judges=True,
    ),
    {
        "hand_position": observed("the tip of the gripper", slice(30, 33)),
        "joint_angles": observed("the arm's joint angles, in rad", slice(16, 23)),
        "joint_speeds": observed("the arm's joint speeds, in rad/s", slice(23, 30)),
        "box_position": observed("the box's centre", slice(45, 48)),
        "goal_position": observed("where the box should be", slice(0, 3)),
        "hand_to_box": distance("the distance from hand to box, in m", "hand_position", "box_position"),
        "box_to_goal": distance("the distance from box to goal, in m", "box_position", "goal_position"),
        "turn_to_goal": Quantity("the angle between the box's orientation and the goal's, in rad", _turn_to_goal),
        SUCCESS: judged("whether box_to_goal has been under 0.03, and turn_to_goal under 0.175, for 8 steps"),
    },
    stages=("hand_to_box", "box_to_goal"),
    episode_length=300,
    steps=10_000_000,
)

GRASP_POINT = 0.065  # along the hand from the wrist
CUBE_POSITIONS, CUBE_VELOCITIES = np.array([[33, 34], [37, 38]]), np.array([[41, 43], [44, 46]])


def _grasp_point(at: Scope) -> Tree:
    obs = at["obs"]
    w, y = obs[..., 31], obs[..., 32]  # of the hand's quaternion
    return obs[..., 29:31] + GRASP_POINT * arrays(at).stack([2 * w * y, w**2 - y**2], -1)


def _from_cubes(at: Scope, point: str) -> Tree:
    return length(at["cube_positions"] - at[point][..., None, :])


def _stacked(at: Scope) -> Tree:
    resting = (_from_cubes(at, "goal_position") <= 0.02) & (length(at["cube_velocities"]) <= 0.05)
    return resting.any(-1) & (at["hand_to_goal"] >= 0.1)


STACK_CUBE = manipulation(
    "A robot arm in a vertical plane must leave one of two cubes at rest at a goal, and take its hand away. The cubes "
    "are 0.044 m wide and fall from random places at the start. The goal is on the floor in half of the episodes, and "
    "in the others one cube higher, so that the cubes must be stacked. Positions are [x, z] in m, with z up. The 5 "
    "actions, from -1 to 1, are torques at the arm's root, shoulder, elbow and wrist, and on its grip. A step lasts "
    "0.01 s. Success does not end the episode.",
    Body(
        "StackerStack2-v1",
        "mujoco/assets_dmc/stacker.xml",
        observations=49,
        actions=5,
        camera=0,
        needs_visuals=True,  # envpool reads the size of the goal's marker
    ),
    {
        "hand_position": Quantity("the point between finger and thumb", _grasp_point),
        "touch": observed("log(1 + force in N) on the palm, finger, thumb, fingertip and thumb tip", slice(24, 29)),
        "joint_speeds": observed("the speeds of root, shoulder, elbow and wrist, in rad/s", slice(16, 20)),
        "cube_positions": Quantity("the centre of each cube", lambda at: at["obs"][..., CUBE_POSITIONS]),
        "cube_velocities": Quantity("the velocity of each cube, in m/s", lambda at: at["obs"][..., CUBE_VELOCITIES]),
        "goal_position": observed("where a cube's centre should be: z is 0.022 or 0.066", slice(47, 49)),
        "hand_to_cube": Quantity(
            "the distance from the hand to the nearest cube, in m", lambda at: _from_cubes(at, "hand_position").min(-1)
        ),
        "cube_to_goal": Quantity(
            "the distance from the goal to the nearest cube, in m", lambda at: _from_cubes(at, "goal_position").min(-1)
        ),
        "hand_to_goal": distance("the distance from hand to goal, in m", "hand_position", "goal_position"),
        SUCCESS: Quantity(
            "whether a cube is within 0.02 m of the goal and slower than 0.05 m/s, and hand_to_goal is at least 0.1",
            _stacked,
        ),
    },
    stages=("hand_to_cube", "cube_to_goal"),
    episode_length=500,
    steps=10_000_000,
)

ROBOTS = {"pick-cube": PICK_CUBE, "stack-cube": STACK_CUBE, "push-box": PUSH_BOX}
