import{i as n}from"./index-B3M-n0--.js";function e({children:r}){return!n()&&r}export{e as F};
